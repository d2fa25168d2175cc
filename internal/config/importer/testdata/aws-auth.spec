apiVersion: slipway/v1
kind: Cluster
metadata:
  # TODO: a placeholder; name the cluster
  name: imported
spec:
  authentication:
    aws:
      backendMode: [MountedFile]
      clusterID: shop.example.com
      identityMappings:
        - arn: arn:aws:iam::111122223333:role/ops/admin
          username: admin:{{SessionName}}
          groups: ["system:masters"]
        - # TODO: the account is a placeholder, as the source's is not 12 digits
          arn: arn:aws:iam::000000000000:user/ana
          username: ana
        - arn: arn:aws:iam::111122223333:role/Viewer
          username: viewer
          groups: [viewers]
