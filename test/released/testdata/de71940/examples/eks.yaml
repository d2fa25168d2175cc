# EKS, with volumes, a role for one application, and a pool of GPUs that scales from zero.
apiVersion: slipway/v1
kind: Cluster
metadata: {name: apps}
spec:
  state: s3://acme-slipway
  provider: {eks: {region: eu-west-1}}
  kubernetes: {version: "1.36"}
  controlPlane: {logs: [audit, authenticator]}
  authentication:
    aws:
      identityMappings:
        - {arn: "arn:aws:iam::111122223333:role/ops/Admin", username: "admin:{{SessionName}}", groups: ["system:masters"]}
  platform: {storage: true, metrics: true, networkPolicy: true}
  workloadRoles:
    - serviceAccount: shop/api
      statements: [{Effect: Allow, Action: ["sqs:SendMessage"], Resource: "arn:aws:sqs:eu-west-1:111122223333:orders"}]
  addons:
    - {name: aws-efs-csi-driver, eks: {}}
  pools:
    - {name: system, min: 2, max: 4, rollout: {maxSurge: 1}}
    - {name: gpu, min: 0, max: 4, instanceTypes: [g5.xlarge], taints: ["nvidia.com/gpu=true:NoSchedule"]}
