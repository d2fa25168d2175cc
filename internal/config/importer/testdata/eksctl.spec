apiVersion: slipway/v1
kind: Cluster
metadata: {name: ledger}
spec:
  # TODO: a placeholder; name an S3 bucket of yours
  state: s3://replace-me
  provider:
    eks:
      region: eu-central-1
      tags: {team: finance}
      network:
        topology: isolated
        vpcID: vpc-0123456789abcdef0
        subnetIDs: [subnet-0123456789abcdef1, subnet-0123456789abcdef2]
        skipEndpoints: true
  kubernetes:
    version: "1.33"
  registry:
    # TODO: a placeholder; name the registry that nodes with no way out pull from
    url: 000000000000.dkr.ecr.eu-central-1.amazonaws.com/mirror
  authentication:
    aws:
      backendMode: [EKSConfigMap, AccessEntries]
      identityMappings:
        - arn: arn:aws:iam::111122223333:user/ana
          username: ana
          groups: [auditors]
        - arn: arn:aws:iam::111122223333:role/ops/Admin
          username: arn:aws:sts::111122223333:assumed-role/Admin/{{SessionName}}
          groups: ["system:masters"]
          backend: AccessEntries
  autoscaler:
    enabled: false
  platform:
    metrics: true
  pools:
    - name: db
      count: 3
      instanceTypes: [r6i.large]
      diskGiB: 80
      subnetIDs: [subnet-0123456789abcdef1]
      metadataHops: 2
      labels: {alpha.eksctl.io/nodegroup-name: db}
      taints: ["db=true:NoSchedule"]
      node:
        kubelet:
          kubeReserved:
            cpu: "1"
        hooks:
          - name: pre-bootstrap-1
            stage: beforeJoin
            script: mkdir -p /data
    - name: apps
      min: 2
      max: 6
      instanceTypes: [m6i.large, m5.large]
      spot: true
      diskGiB: 80
      metadataHops: 2
      iam:
        policyARNs: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]
      labels: {alpha.eksctl.io/nodegroup-name: apps, eks.amazonaws.com/nodegroup: apps}
      rollout: {maxUnavailable: 25%}
      node:
        kubelet:
          maxPods: 58
