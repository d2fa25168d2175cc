version: v1alpha1
machine:
  type: controlplane
  token: hidden.hidden0123456789
  ca: {crt: hiddenCertificate, key: hiddenMachineKey}
  install: {disk: /dev/sda}
  kubelet:
    image: ghcr.io/siderolabs/kubelet:v1.34.1
    extraArgs: {rotate-server-certificates: "true", max-pods: "150"}
  sysctls: {net.core.somaxconn: "4096"}
  files:
    - {op: create, path: /var/webhook/ca.pem, permissions: 0o644, content: "a certificate\n"}
    - op: create
      path: /var/webhook/config.yaml
      permissions: 420
      content: |
        clusters:
          - cluster: {certificate-authority: /etc/webhook/ca.pem, server: "https://audit.example.com"}
    - {op: create, path: /var/agent/login, permissions: 0o600, content: "password: hiddenPassword\n"}
    - {op: append, path: /etc/hosts, content: "10.0.0.9 nas\n"}
  registries:
    mirrors:
      docker.io: {endpoints: ["https://harbor.example.com/v2/hub"], overridePath: true, skipFallback: true}
    config:
      harbor.example.com:
        auth: {username: robot, password: hiddenLogin}
cluster:
  clusterName: lab
  secret: hiddenClusterSecret
  secretboxEncryptionSecret: hiddenEncryptionKey
  controlPlane: {endpoint: "https://lab.example.com:6443"}
  network:
    podSubnets: [10.244.0.0/16, "fd00::/56"]
  apiServer:
    extraArgs: {audit-webhook-config-file: /etc/webhook/config.yaml}
    extraVolumes:
      - {hostPath: /var/webhook, mountPath: /etc/webhook, readonly: true}
      - {hostPath: /var/run/kms, mountPath: /run/kms}
    auditPolicy:
      apiVersion: audit.k8s.io/v1
      kind: Policy
      rules: [{level: Metadata}]
---
apiVersion: v1alpha1
kind: CRICustomizationConfig
name: metrics
content: |
  [metrics]
  address = "127.0.0.1:1338"
---
version: v1alpha1
machine:
  type: worker
  sysctls: {net.core.somaxconn: "4096"}
  nodeLabels: {rack: "7"}
  nodeTaints: {gpu: "present:NoSchedule"}
---
apiVersion: v1alpha1
kind: StaticHostConfig
name: 10.0.0.9
hostnames: [nas.example.com]
