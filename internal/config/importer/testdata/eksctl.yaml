apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: Ledger, region: eu-central-1, version: 1.30, tags: {team: finance}}
privateCluster: {enabled: true, skipEndpointCreation: true}
vpc:
  id: vpc-0123456789abcdef0
  subnets:
    private:
      left: {id: subnet-0123456789abcdef1}
      right: {id: subnet-0123456789abcdef2}
iam: {withOIDC: true}
iamIdentityMappings:
  - {arn: "arn:aws:iam::111122223333:user/ana", username: ana, groups: [auditors]}
  - {account: "111122223333"}
accessConfig:
  accessEntries:
    - principalARN: arn:aws:iam::111122223333:role/ops/Admin
      accessPolicies:
        - {policyARN: "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy", accessScope: {type: cluster}}
nodeGroups:
  - {name: reports, amiFamily: WindowsServer2022CoreContainer, privateNetworking: true}
  - name: db
    instanceType: r6i.large
    desiredCapacity: 3
    privateNetworking: true
    subnets: [left]
    taints: {db: "true:NoSchedule"}
    kubeletExtraConfig: {kubeReserved: {cpu: 1}}
    preBootstrapCommands: [mkdir -p /data]
    overrideBootstrapCommand: /etc/eks/bootstrap.sh ledger
managedNodeGroups:
  - name: apps
    instanceTypes: [m6i.large, m5.large]
    spot: true
    minSize: 1
    maxSize: 6
    desiredCapacity: 2
    privateNetworking: true
    volumeSize: 80
    maxPodsPerNode: 58
    updateConfig: {maxUnavailablePercentage: 25}
    iam:
      attachPolicyARNs: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]
