apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: shop.k8s.example.com
spec:
  cloudProvider: aws
  configBase: s3://acme-kops/shop.k8s.example.com
  cloudLabels: {team: retail}
  kubernetesVersion: 1.29.6
  masterPublicName: api.shop.example.com
  kubernetesApiAccess: [10.0.0.0/8, "::/0"]
  api:
    loadBalancer: {type: Internal, class: Network}
  networkCIDR: 10.60.0.0/16
  nonMasqueradeCIDR: 100.64.0.0/10
  networking:
    cilium: {enableNodePort: true}
  subnets:
    - {name: a, zone: eu-west-1a, type: Private, cidr: 10.60.32.0/19}
    - {name: b, zone: eu-west-1b, type: Private}
  assets:
    containerRegistry: registry.example.com/mirror
  authentication:
    aws:
      backendMode: CRD,MountedFile
      identityMappings:
        - {arn: "arn:aws:iam::111122223333:role/Admin", username: "admin:{{SessionName}}", groups: ["system:masters"]}
  clusterAutoscaler: {enabled: true, expander: least-waste, skipNodesWithLocalStorage: false, cpuRequest: 100m}
  kubeAPIServer:
    auditPolicyFile: /srv/kubernetes/kube-apiserver/audit.yaml
    auditLogPath: /var/log/kubernetes/audit.log
    auditLogMaxAge: 7
    oidcClientID: shop
    oidcIssuerURL: https://login.example.com
    featureGates: {MutatingAdmissionPolicy: "true"}
    enableAdmissionPlugins: [AlwaysPullImages, PodSecurityPolicy]
    insecurePort: 0
  kubelet:
    anonymousAuth: false
    evictionHard: memory.available<200Mi,nodefs.available<10%
  additionalPolicies:
    node: |
      [{"Effect": "Allow", "Action": "secretsmanager:GetSecretValue", "Resource": "arn:aws:secretsmanager:*:*:secret:shop/*"}]
  fileAssets:
    - name: audit
      path: /srv/kubernetes/kube-apiserver/audit.yaml
      roles: [ControlPlane]
      content: |
        apiVersion: audit.k8s.io/v1beta1
        kind: Policy
        rules: [{level: Metadata}]
    - {name: motd, path: /etc/motd, mode: "0644", isBase64: true, content: V2VsY29tZQo=}
  hooks:
    - name: warm-cache
      before: [kubelet.service]
      manifest: |
        Type=oneshot
        ExecStart=/usr/bin/touch /run/warm
    - {name: apt-daily.timer, disabled: true}
    - name: drivers
      roles: [Node]
      execContainer:
        image: busybox
        command: [chroot, /rootfs, modprobe, nfs]
        environment: {MODE: quiet}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: control-plane-a}
spec: {role: ControlPlane, machineType: m6i.large, minSize: 1, maxSize: 1, subnets: [a]}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: web}
spec:
  role: Node
  machineType: m6i.xlarge
  minSize: 2
  maxSize: 8
  rootVolumeSize: 100
  subnets: [a, b]
  nodeLabels: {tier: web}
  additionalUserData:
    - name: agent.sh
      type: text/x-shellscript
      content: |
        #!/bin/sh
        echo installing the agent
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: batch}
spec:
  role: Node
  minSize: 3
  maxSize: 3
  subnets: [b]
  mixedInstancesPolicy: {instances: [c6i.large, c5.large], onDemandAboveBase: 0}
  taints: ["batch=true:NoSchedule"]
  sysctlParameters: [vm.max_map_count = 262144]
  additionalUserData:
    - name: agent.sh
      type: text/x-shellscript
      content: |
        #!/bin/sh
        echo installing the agent
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: bastions}
spec: {role: Bastion, machineType: t3.micro}
