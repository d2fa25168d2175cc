# Units, drop-ins, a mount and hooks on every worker.
apiVersion: slipway/v1
kind: Cluster
metadata: {name: nodes}
spec:
  pools:
    - name: workers
      count: 2
      node:
        unitsDir: nodes/units
        units:
          - name: containerd.service
            dropIns: [{name: 10-limits.conf, content: "[Service]\nLimitNOFILE=16384\n"}]
        files:
          - {path: /etc/monitor.conf, content: "INTERVAL=30\n", restart: [monitor.service]}
        mounts:
          - {path: /mnt/scratch, what: tmpfs, type: tmpfs, options: size=64m}
          # - {path: /mnt/shared-data, efs: fs-0123456789abcdef0, region: eu-west-1}
        kubelet: {maxPods: 60}
        sysctls: {net.core.somaxconn: 4096}
        hooks:
          - {name: prepare, stage: beforeJoin, run: everyBoot, script: mkdir -p /mnt/scratch/cache}
          - {name: register, env: {MODE: batch}, script: 'echo "$SLIPWAY_NODE is ready for $MODE"'}
        healthChecks:
          - {name: monitor, script: test -e /run/monitor}
