# What staging and production share. Give one Overlay with it:
#   slipway plan -f base.yaml -f prod.yaml
apiVersion: slipway/v1
kind: Cluster
metadata: {name: shop}
spec:
  state: s3://acme-slipway
  provider:
    aws: {region: eu-west-1}
  kubernetes: {version: "1.34"}
  platform: {storage: true, metrics: true}
  monitoring: true
  node:
    files:
      - {path: /etc/monitor/token, from: {env: MONITOR_TOKEN}}
  pools:
    - {name: workers, instanceTypes: [m6i.large], count: 2}
    - {name: previews, instanceTypes: [m6i.large], count: 1, spot: true}
