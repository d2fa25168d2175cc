apiVersion: slipway/v1
kind: Cluster
metadata: {name: shop}
spec:
  # TODO: a placeholder; name an S3 bucket of yours
  state: s3://replace-me
  provider:
    aws:
      region: eu-west-1
      tags: {team: retail}
      network:
        cidr: 10.60.0.0/16
        zones: [eu-west-1a, eu-west-1b]
        apiAccess: [10.0.0.0/8]
  kubernetes:
    version: "1.33"
    podCIDR: 100.96.0.0/11
    serviceCIDR: 100.64.0.0/13
  registry:
    url: registry.example.com/mirror
    layout: flat
  authentication:
    aws:
      backendMode: [CRD, MountedFile]
      identityMappings:
        - arn: arn:aws:iam::111122223333:role/Admin
          username: admin:{{SessionName}}
          groups: ["system:masters"]
  autoscaler:
    enabled: true
    args:
      expander: least-waste
      skip-nodes-with-local-storage: false
  platform:
    networkPolicy: true
    storage: true
  controlPlane:
    count: 1
    instanceTypes: [m6i.large]
    diskGiB: 64
    zones: [eu-west-1a]
    endpoint:
      # TODO: Slipway makes no DNS record; point this name at the API, or remove it
      name: api.shop.example.com
      internal: true
    apiServer:
      args:
        audit-log-maxage: 7
        audit-log-path: /var/log/kubernetes/audit.log
        enable-admission-plugins: AlwaysPullImages
        feature-gates: MutatingAdmissionPolicy=true
        oidc-client-id: shop
        oidc-issuer-url: https://login.example.com
      files:
        - name: audit.yaml
          flag: audit-policy-file
          content: |
            apiVersion: audit.k8s.io/v1
            kind: Policy
            rules: [{level: Metadata}]
  node:
    kubelet:
      evictionHard:
        memory.available: 200Mi
        nodefs.available: 10%
    units:
      - name: warm-cache.service
        content: |
          [Unit]
          Before=kubelet.service
          [Service]
          Type=oneshot
          ExecStart=/usr/bin/touch /run/warm
          [Install]
          WantedBy=multi-user.target
      - name: apt-daily.timer
        mask: true
    files:
      - path: /etc/motd
        mode: "0644"
        content: |
          Welcome
  pools:
    - name: web
      min: 2
      max: 8
      instanceTypes: [m6i.xlarge]
      diskGiB: 100
      iam:
        statements:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: arn:aws:secretsmanager:*:*:secret:shop/*
      labels: {kops.k8s.io/instancegroup: web, tier: web}
      node:
        snippets: [agent]
    - name: batch
      count: 3
      instanceTypes: [c6i.large, c5.large]
      spot: true
      diskGiB: 128
      zones: [eu-west-1b]
      iam:
        statements:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: arn:aws:secretsmanager:*:*:secret:shop/*
      labels: {kops.k8s.io/instancegroup: batch}
      taints: ["batch=true:NoSchedule"]
      node:
        snippets: [agent]
        sysctls:
          vm.max_map_count: "262144"
---
apiVersion: slipway/v1
kind: Snippet
metadata: {name: agent}
spec:
  hooks:
    - name: drivers
      run: everyBoot
      container:
        image: busybox
        command: [chroot, /host, modprobe, nfs]
      env: {MODE: quiet}
  userData:
    - name: agent.sh
      content: |
        #!/bin/sh
        echo installing the agent
