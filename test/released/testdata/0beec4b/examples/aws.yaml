# A fully private cluster on EC2. Fill its registry first: slipway images mirror -f aws.yaml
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
  kubernetes: {version: "1.34"}
  registry: {url: 111122223333.dkr.ecr.eu-west-1.amazonaws.com/mirror}
  authentication:
    aws:
      identityMappings:
        - {arn: "arn:aws:iam::111122223333:role/ops/Admin", username: "admin:{{SessionName}}", groups: ["system:masters"]}
  backup: {every: 1h, keep: 48}
  controlPlane: {count: 3, instanceTypes: [m7i.large]}
  node:
    files:
      - {path: /etc/monitor/token, from: {awsSecret: {name: prod/monitor, key: token}}}
  pools:
    - {name: web, count: 3, instanceTypes: [m7i.xlarge]}
    - name: batch
      min: 0
      max: 20
      spot: true
      instanceTypes: [c7g.2xlarge, c6g.2xlarge]
      taints: ["batch=true:NoSchedule"]
      iam:
        statements: [{Effect: Allow, Action: ["s3:GetObject"], Resource: "arn:aws:s3:::acme-jobs/*"}]
