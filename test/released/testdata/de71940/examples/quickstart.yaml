# Three local nodes with a unit, a hook, an audit policy and a small web server.
apiVersion: slipway/v1
kind: Cluster
metadata:
  name: quickstart
spec:
  addons:
    - {name: hello, manifests: [quickstart/hello.yaml]}
  controlPlane:
    apiServer:
      args: {audit-log-path: /var/log/kubernetes/audit.log}
      files:
        - {name: audit.yaml, flag: audit-policy-file, from: {file: quickstart/audit.yaml}}
  pools:
    - name: workers
      count: 2
      labels: {tier: web}
      node:
        unitsDir: quickstart/units
        hooks:
          - name: greet
            script: echo "$SLIPWAY_NODE joined $SLIPWAY_CLUSTER" >/etc/motd
