apiVersion: slipway/v1
kind: Overlay
metadata: {name: prod}
spec:
  deletionProtection: true
  backup: {every: 1h}
  controlPlane: {count: 3}
  pools:
    workers: {count: 12, rollout: {maxUnavailable: 25%, soak: 2m}}
    previews: null
