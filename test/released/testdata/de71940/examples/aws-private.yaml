# A fully private cluster on EC2. Fill its registry first: slipway images mirror -f aws-private.yaml
apiVersion: slipway/v1
kind: Cluster
metadata: {name: prod}
spec:
  state: s3://acme-slipway
  provider:
    aws:
      region: eu-west-1
      tags: {team: data}
      network: {topology: isolated, apiAccess: [10.0.0.0/8]}
  kubernetes: {version: "1.36"}
  registry: {url: 111122223333.dkr.ecr.eu-west-1.amazonaws.com/mirror}
  authentication:
    aws:
      identityMappings:
        - {arn: "arn:aws:iam::111122223333:role/ops/Admin", username: "admin:{{SessionName}}", groups: ["system:masters"]}
  backup: {every: 1h, keep: 48}
  platform: {storage: true}
  workloadRoles:
    - serviceAccount: jobs/runner
      statements: [{Effect: Allow, Action: ["s3:GetObject"], Resource: "arn:aws:s3:::acme-jobs/*"}]
  controlPlane: {count: 3, instanceTypes: [m7i.large]}
  node:
    files:
      - {path: /etc/monitor/token, from: {awsSecret: {name: prod/monitor, key: token}}}
  pools:
    - {name: web, count: 3, instanceTypes: [m7i.xlarge], rollout: {maxSurge: 1}}
    - name: batch
      min: 0
      max: 20
      spot: true
      instanceTypes: [c6i.2xlarge, c5.2xlarge]
      taints: ["batch=true:NoSchedule"]
