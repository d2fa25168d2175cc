//go:build e2e

package e2e

import (
	"net"
	"strings"
	"testing"
)

// limitedPod is a static pod that writes down the limits of its own cgroup. It needs no API server.
const limitedPod = `
    files:
      - path: /etc/kubernetes/manifests/limited.yaml
        content: |
          apiVersion: v1
          kind: Pod
          metadata: {name: limited}
          spec:
            hostNetwork: true
            volumes: [{name: out, hostPath: {path: /run/limited, type: DirectoryOrCreate}}]
            containers:
              - name: limited
                image: busybox:stable
                command: [sh, -c, 'cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/cpu.max >/out/new && mv /out/new /out/seen && exec sleep 86400']
                resources: {limits: {memory: 64Mi, cpu: 250m}}
                volumeMounts: [{name: out, mountPath: /out}]
`

const podLimits = "67108864\n25000 100000"

func TestVMRunsALocalNode(t *testing.T) {
	for _, engine := range []string{"podman", "docker"} {
		t.Run(engine, func(t *testing.T) { localNodeInVM(t, engine) })
	}
}

func localNodeInVM(t *testing.T, engine string) {
	// The machine reaches no Debian mirror, so the nodes' system is built here.
	c := newCluster(t, "laptop", 12)
	c.apply(t)
	c.slipway(t, "delete", "--yes")
	c.extend(t, "  node:"+limitedPod)
	c.write(t, "data/slipway.yaml", c.read("slipway.yaml"))
	system, _, _ := strings.Cut(c.engine(t, "images", "--format={{.Repository}}:{{.Tag}}", "localhost/slipway-os"), "\n")
	c.engine(t, "save", "--output", "data/system.tar", system)
	c.try("cp", "--recursive", slipwayBin, agentBin, "data").ok(t)
	c.try("cp", "--recursive", bundleDir, "data/bundle").ok(t)

	m := newVM(t, c)
	c.try("ip", "address", "add", "10.214.11.1/24", "dev", vmTap).ok(t)
	m.boot(t)
	equal(t, "the machine's cgroups", m.run(t, "stat --file-system --format=%T /sys/fs/cgroup"), "cgroup2fs")
	if engine == "docker" {
		m.run(t, "systemctl start docker")
	}
	t.Log(m.run(t, "mount /dev/vdb /mnt; "+engine+" load --quiet --input /mnt/system.tar; uname -r; "+engine+" --version"))
	slipway := "cd /mnt; SLIPWAY_ENGINE=" + engine + " SLIPWAY_BUNDLE=bundle ./slipway "
	inNode := engine + " exec laptop-control-plane-1 "
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(m.tryRun("cat /root/apply.log; " + inNode + "journalctl --lines 60").all())
		}
	})
	m.run(t, slipway+"apply --yes >/root/apply.log 2>&1 & echo $! >/root/apply.pid")

	equal(t, "the pod's limits", m.awaitRun(t, inNode+"cat /run/limited/seen || ! kill -0 $(cat /root/apply.pid)"), podLimits)
	contains(t, " "+m.run(t, inNode+"cat /sys/fs/cgroup/kubepods.slice/cgroup.controllers")+" ", " cpuset ", " cpu ", " memory ", " pids ")
	equal(t, "failed units", m.run(t, inNode+"systemctl --failed --no-legend"), "")
	// How far apply gets depends on the speed of the emulation.
	t.Log(m.awaitRun(t, "! kill -0 $(cat /root/apply.pid) && cat /root/apply.log"))
	m.run(t, slipway+"delete --yes")
	equal(t, "containers that are left", m.run(t, engine+" ps --all --quiet"), "")
}

func TestVMAsAWorker(t *testing.T) {
	b := newHostBed(t, "mixed", vmNetwork)
	c, controlPlane := b.cluster, b.add(t, 11)
	m := newVM(t, c)
	c.try("ip", "link", "set", vmTap, "master", linkWith(t, c.gateway)).ok(t)
	m.boot(t)
	c.write(t, "known_hosts", c.read("known_hosts")+c.read("vm-host"))
	m.run(t, `mkdir -p /srv/shared; echo exported >/srv/shared/greeting
		echo '/srv/shared `+vmAddress+`(ro,no_subtree_check)' >/etc/exports; systemctl enable --now nfs-server`)
	c.extend(t, `
  controlPlane: {hosts: [`+controlPlane+`], node: {`+ignoreTheDisk+`}}
  pools:
    - name: workers
      hosts: [root@`+vmAddress+`]
      node:
        mounts: [{path: /mnt/shared, what: "`+vmAddress+`:/srv/shared", type: nfs4}]
        files: [{path: /etc/version, content: one}]
`)
	step(t, "ItJoinsAndMountsNFS", func(t *testing.T) {
		c.apply(t)
		equal(t, "the mount", m.run(t, "findmnt -no FSTYPE /mnt/shared; cat /mnt/shared/greeting"), "nfs4\nexported")
		c.slipway(t, "check")
	})
	step(t, "APowerCutInAChangeTakesItBack", func(t *testing.T) {
		undo := c.edit(t, "    - name: workers\n", "    - name: workers\n      rollout: {soak: 10m}\n")
		c.edit(t, "content: one", "content: two")
		apply := c.background(t, "watching it for", "apply", "--yes")
		equal(t, "the file in the change", m.run(t, "cat /etc/version"), "two")
		m.cutPower()
		kill(t, apply)
		m.boot(t)
		m.awaitRun(t, "systemctl is-active kubelet")
		equal(t, "the file and the mount", m.run(t, "cat /etc/version /mnt/shared/greeting"), "oneexported")
		c.awaitReady(t, 2)
		undo()
		c.edit(t, "content: one", "content: two")
		c.apply(t)
		equal(t, "the file at last", m.run(t, "cat /etc/version"), "two")
	})
	step(t, "DeleteClearsIt", func(t *testing.T) {
		c.slipway(t, "delete", "--yes")
		equal(t, "what is left", m.run(t, "ls -d /var/lib/slipway /etc/version 2>/dev/null || true; findmnt -n /mnt/shared || true"), "")
	})
}

// linkWith names this machine's link that has an address.
func linkWith(t *testing.T, address string) string {
	t.Helper()
	for _, link := range must(net.Interfaces()) {
		for _, own := range must(link.Addrs()) {
			if strings.HasPrefix(own.String(), address+"/") {
				return link.Name
			}
		}
	}
	t.Fatalf("no link has the address %s", address)
	return ""
}
