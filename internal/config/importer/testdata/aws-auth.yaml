apiVersion: v1
kind: ConfigMap
metadata: {name: aws-auth, namespace: kube-system}
data:
  mapRoles: |
    - rolearn: arn:aws:iam::111122223333:role/OldNodes
      username: system:node:{{EC2PrivateDNSName}}
      groups: ["system:bootstrappers", "system:nodes"]
    - roleARN: arn:aws:iam::111122223333:role/Admin
      UserName: admin
      groups: ["system:masters"]
  MAPUSERS: |
    - userarn: arn:aws:iam::<ACCOUNT>:user/ana
      username: ana
  mapAccounts: |
    - "012345678901"
---
apiVersion: iamauthenticator.k8s.aws/v1alpha1
kind: IAMIdentityMapping
metadata: {name: admin}
spec: {arn: "arn:aws:iam::111122223333:role/ops/admin", username: "admin:{{SessionName}}", groups: ["system:masters"]}
---
clusterID: shop.example.com
server:
  port: 21362
  backendMode: [mountedfile]
  mapRoles:
    - {roleARN: "arn:aws:iam::111122223333:role/Viewer", username: viewer, groups: [viewers]}
