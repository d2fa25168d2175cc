apiVersion: slipway/v1
kind: Cluster
metadata: {name: lab}
spec:
  provider:
    ssh:
      user: root
  kubernetes:
    version: 1.34.1
    podCIDR: 10.244.0.0/16
  registry:
    # TODO: a placeholder; give the logins as a Docker config.json, in this Secret or a secretFile
    credentials: {secret: {name: imported, key: config.json}}
    mirrors:
      docker.io: ["https://harbor.example.com/v2/hub"]
  controlPlane:
    # TODO: a placeholder; list Debian or Ubuntu hosts that are in no cluster
    hosts: [control-plane-1.invalid]
    endpoint:
      name: lab.example.com
    apiServer:
      args:
        audit-log-path: /var/log/audit/kube/kube-apiserver.log
      files:
        - name: audit.yaml
          flag: audit-policy-file
          content: |
            apiVersion: audit.k8s.io/v1
            kind: Policy
            rules:
              - level: Metadata
        - name: config.yaml
          flag: audit-webhook-config-file
          content: |
            clusters:
              - cluster: {certificate-authority: /etc/slipway/kube-apiserver/ca.pem, server: "https://audit.example.com"}
        - name: ca.pem
          content: |
            a certificate
      extraVolumes:
        - {hostPath: /var/run/kms, mountPath: /run/kms, readOnly: false}
    node:
      kubelet:
        maxPods: 150
        serverTLSBootstrap: true
      files:
        - path: /var/agent/login
          mode: "0600"
          # TODO: a placeholder, as it looks secret; add this Secret to the input, or use secretFile
          from: {secret: {name: imported, key: login}}
        - path: /etc/containerd/conf.d/metrics.toml
          content: |
            [metrics]
            address = "127.0.0.1:1338"
  node:
    sysctls:
      net.core.somaxconn: "4096"
  pools:
    - name: workers
      # TODO: a placeholder; list Debian or Ubuntu hosts that are in no cluster
      hosts: [workers-1.invalid]
      labels: {rack: "7"}
      taints: ["gpu=present:NoSchedule"]
      node:
        hosts:
          - {ip: 10.0.0.9, hostnames: [nas.example.com]}
