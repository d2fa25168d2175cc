apiVersion: slipway/v1
kind: Cluster
metadata:
  # TODO: a placeholder; name the cluster
  name: imported
spec:
  # TODO: a placeholder; name an S3 bucket of yours
  state: s3://replace-me
  provider:
    eks:
      region: us-west-2
  platform:
    karpenter: true
  pools:
    - name: jobs
      instanceTypes: [c7i.large, c6i.large]
      spot: true
      diskGiB: 94
      diskIOPS: 4000
      zones: [us-west-2a]
      karpenter:
        limits: {cpu: 200}
      labels: {disk: ssd, tier: jobs}
      taints: ["jobs:NoSchedule"]
      node:
        snippets: [tune]
        kubelet:
          maxPods: 40
    - name: graviton
      diskGiB: 94
      diskIOPS: 4000
      karpenter:
        requirements:
          - {key: kubernetes.io/arch, operator: In, values: [arm64]}
          - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["5"]}
        disruption:
          consolidateAfter: Never
          consolidationPolicy: WhenEmpty
        expireAfter: Never
      labels: {disk: ssd}
      node:
        snippets: [tune]
        kubelet:
          maxPods: 40
    - name: system
      count: 2
---
apiVersion: slipway/v1
kind: Snippet
metadata: {name: tune}
spec:
  userData:
    - name: tune.sh
      content: |
        #!/bin/bash
        echo tuned
