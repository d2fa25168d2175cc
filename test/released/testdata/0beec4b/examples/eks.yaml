# EKS, with a fixed pool for controllers and a pool whose nodes Karpenter makes.
apiVersion: slipway/v1
kind: Cluster
metadata: {name: apps}
spec:
  state: s3://acme-slipway
  provider: {eks: {region: eu-west-1}}
  kubernetes: {version: "1.34"}
  authentication:
    aws:
      identityMappings:
        - {arn: "arn:aws:iam::111122223333:role/ops/Admin", username: "admin:{{SessionName}}", groups: ["system:masters"]}
  node:
    mounts: [{path: /mnt/shared, efs: fs-0123456789abcdef0}]
    hooks: [{name: register, from: {awsSecret: {name: apps/register-script}}}]
  pools:
    - {name: system, min: 2, max: 4}
    - {name: elastic, karpenter: true, max: 50, instanceTypes: [m7i.2xlarge, m6i.2xlarge]}
