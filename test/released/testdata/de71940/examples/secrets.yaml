# Two pools share a snippet that reads a ConfigMap and a Secret. In real use the
# Secret comes from elsewhere: sops -d secrets.yaml | slipway apply -f cluster.yaml -f -
apiVersion: slipway/v1
kind: Cluster
metadata: {name: secrets}
spec:
  pools:
    - {name: web, node: {snippets: [monitoring]}}
    - {name: batch, node: {snippets: [monitoring]}}
---
apiVersion: slipway/v1
kind: Snippet
metadata: {name: monitoring}
spec:
  files:
    - {path: /etc/monitor/token, from: {secret: {name: monitor, key: TOKEN}}}
  hooks:
    - name: register
      from: {configMap: {name: site, key: register.sh}}
      envFrom: [{secret: {name: monitor}, onChange: ignore}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: site}
data:
  register.sh: echo "registering $SLIPWAY_NODE with $TOKEN"
---
apiVersion: v1
kind: Secret
metadata: {name: monitor}
stringData: {TOKEN: not-a-real-token}
