# A Slipway cluster. `slipway validate` checks this file, `slipway plan` shows
# what it would change, and `slipway apply` makes it so.
apiVersion: slipway/v1
kind: Cluster
metadata:
  name: dev
spec:
  provider:
    local: {}                # containers on this machine; or ssh, aws or eks
  platform:                  # what workloads expect; each can be turned on or off later
    storage: true            # a default StorageClass
    metrics: true            # kubectl top, and the HorizontalPodAutoscaler
    networkPolicy: true      # NetworkPolicies are enforced
    loadBalancer: true       # such Services get an address; on ssh: {addresses: [...]}
  # security:
  #   profile: hardened      # the CIS benchmark's settings, and an audit log
  # kubernetes:
  #   version: "1.34"        # left out: the bundle's, else the newest; then kept
  # controlPlane:
  #   apiServer:
  #     args: {audit-log-path: /var/log/kubernetes/audit.log}
  #     files:               # written, mounted and named by the flag
  #       - {name: audit.yaml, flag: audit-policy-file, from: {file: audit.yaml}}
  # node:                    # what every node gets
  #   unitsDir: ./units
  #   hooks:
  #     - {name: hello, script: 'echo "hello from $SLIPWAY_NODE"'}
  pools:
    - name: workers
      count: 1
