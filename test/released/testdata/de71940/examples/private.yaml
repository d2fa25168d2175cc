# Your own hosts, with every image from your own registry.
apiVersion: slipway/v1
kind: Cluster
metadata: {name: prod}
spec:
  deletionProtection: true
  provider:
    ssh: {user: admin}
  kubernetes: {version: "1.34"}
  # artifacts: {bundle: prod.tar}
  registry:
    url: registry.example.com:5000/mirror
    # ca: {file: ca.pem}
    # credentials: {env: REGISTRY_LOGIN}
    mirrors: {docker.io: ["https://registry.example.com:5000/mirror"]}
  backup: {every: 1h, keep: 48}
  controlPlane:
    hosts: [10.0.0.11, 10.0.0.12, 10.0.0.13]
    endpoint: {virtualIP: 10.0.0.10}
  pools:
    - name: workers
      hosts: [10.0.0.21, 10.0.0.22]
