apiVersion: slipway/v1
kind: Overlay
metadata: {name: staging}
spec:
  pools:
    - {name: workers, spot: true}
