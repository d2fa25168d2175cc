# An audit policy, an authorization webhook and a KMS plugin. The webhook and
# the plugin are your own programs; run them as units under controlPlane.node.
apiVersion: slipway/v1
kind: Cluster
metadata: {name: api-server}
spec:
  controlPlane:
    apiServer:
      args: {audit-log-path: /var/log/kubernetes/audit.log, audit-log-maxage: 7}
      files:
        - {name: audit.yaml, flag: audit-policy-file, from: {file: quickstart/audit.yaml}}
        - {name: authz.yaml, flag: authorization-config, from: {file: api-server/authz.yaml}}
        - {name: opa.kubeconfig, from: {secretFile: api-server/opa.kubeconfig}}
        - {name: encryption.yaml, flag: encryption-provider-config, from: {file: api-server/encryption.yaml}}
      extraVolumes:
        - {hostPath: /run/kms}
