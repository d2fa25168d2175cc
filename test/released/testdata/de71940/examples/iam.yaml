# Sign-in by IAM identity. Teams may add IAMIdentityMapping objects of their own.
apiVersion: slipway/v1
kind: Cluster
metadata: {name: iam}
spec:
  authentication:
    aws:
      region: eu-west-1
      backendMode: [DynamicFile, CRD]
      identityMappings:
        - {arn: "arn:aws:iam::111122223333:role/ops/Admin", username: "admin:{{SessionName}}", groups: ["system:masters"]}
        - {arn: "arn:aws:iam::111122223333:role/ci/runner", username: ci, groups: [deployers]}
