apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: jobs}
spec:
  limits: {cpu: 200}
  template:
    metadata:
      labels: {tier: jobs}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: standard}
      taints: [{key: jobs, effect: NoSchedule}]
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
        - {key: node.kubernetes.io/instance-type, operator: In, values: [c7i.large, c6i.large]}
        - {key: topology.kubernetes.io/zone, operator: In, values: [us-west-2a]}
---
apiVersion: karpenter.sh/v1alpha5
kind: Provisioner
metadata: {name: graviton}
spec:
  providerRef: {name: standard}
  requirements:
    - {key: kubernetes.io/arch, operator: In, values: [arm64]}
    - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: standard}
spec:
  role: KarpenterNode
  amiSelectorTerms: [{alias: al2023@latest}]
  blockDeviceMappings:
    - {deviceName: /dev/xvda, ebs: {volumeSize: 100G, iops: 4000}}
  userData: |
    MIME-Version: 1.0
    Content-Type: multipart/mixed; boundary="EDGE"

    --EDGE
    Content-Type: application/node.eks.aws

    apiVersion: node.eks.aws/v1alpha1
    kind: NodeConfig
    spec:
      cluster: {name: old}
      kubelet:
        config: {maxPods: 40}
        flags: ["--node-labels=disk=ssd", "--housekeeping-interval=5s"]

    --EDGE
    Content-Type: text/x-shellscript
    Content-Disposition: attachment; filename="tune.sh"

    #!/bin/bash
    echo tuned

    --EDGE--
