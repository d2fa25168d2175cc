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
  node:
    kubelet:
      maxPods: 40
  pools:
    - name: jobs
      instanceTypes: [c7i.large, c6i.large]
      spot: true
      diskGiB: 94
      zones: [us-west-2a]
      karpenter: true
      labels: {disk: ssd, tier: jobs}
      taints: ["jobs:NoSchedule"]
      node:
        snippets: [tune]
    - name: graviton
      # TODO: a placeholder; list the types that Karpenter may choose from
      instanceTypes: [m6g.large]
      diskGiB: 94
      karpenter: true
      labels: {disk: ssd}
      node:
        snippets: [tune]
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
