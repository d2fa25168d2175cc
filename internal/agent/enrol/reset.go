package enrol

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"slipway/internal/agent"
	"slipway/internal/agent/netpolicy"
	"slipway/internal/agent/network"
	"slipway/internal/agent/workload"
	"slipway/internal/migrate"
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/process"
)

// ownDirs hold nothing but what the cluster made.
var ownDirs = []string{"/var/lib/kubelet", "/var/lib/containerd", "/run/containerd", "/var/lib/cni", "/var/log/pods", "/var/log/containers", paths.RunDir}

// sharedDirs are made by the agent, containerd or kubelet where they are missing, children first.
var sharedDirs = []string{paths.EtcdDir, paths.ConfigDir, paths.ManifestDir, "/etc/kubernetes", "/etc/cni/net.d", "/etc/cni",
	path.Dir(guardLink), paths.SystemUnitDir, path.Dir(paths.SystemUnitDir), "/opt/containerd/bin", "/opt/containerd/lib", "/opt/containerd",
	path.Dir(shutdownDelay), "/etc/containerd/certs.d", "/etc/containerd", "/etc/ssl/certs", "/etc/ssl"}

// shutdownDelay is what kubelet writes, so that a shutdown waits for pods.
const shutdownDelay = "/etc/systemd/logind.conf.d/99-kubelet.conf"

// Reset takes a machine that stays in use out of its cluster. It can be
// repeated until it succeeds, as the agent and its ledger go last.
func Reset(ctx context.Context, n *agent.Node, keepEtcd bool) error {
	systemctl := func(args ...string) { _, _ = process.Output(ctx, "systemctl", args...) } // The unit may be gone already.
	systemctl("stop", systemd.GuardTimer, systemd.GuardUnit)
	systemctl("disable", "--now", systemd.AgentUnit, systemd.BalancerUnit)
	systemctl("stop", systemd.KubeletUnit)
	workload.Sweep()
	ending, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if n.Machine.Runtime.Ready(ending) == nil {
		_ = n.Machine.Runtime.RemovePods(ending) // What is left dies with its cgroup.
	}
	systemctl("stop", "kubepods.slice")
	unmountBelow("/var/lib/kubelet", "/run/containerd")
	// etcd's data goes before the mounts, as it may lie on one.
	if !keepEtcd {
		if err := os.RemoveAll(n.Root.Path(paths.EtcdDir + "/member")); err != nil {
			return err
		}
	}
	if err := errors.Join(n.Engine.Withdraw(ctx), network.Remove(), netpolicy.RemoveRules(n.Root)); err != nil {
		return err
	}
	if mounts := unmountBelow(ownDirs...); len(mounts) > 0 {
		return errors.New("cannot unmount " + mounts[0] + "; free it and try again")
	}
	removed := slices.Concat(ownDirs, []string{paths.PKIDir, paths.KubeletNodeEnv, paths.ResolvConf, guardLink, shutdownDelay})
	for name := range ownUnits() {
		removed = append(removed, path.Join(paths.SystemUnitDir, name))
	}
	for _, path := range slices.Concat(removed, migrate.Leftovers(string(n.Root)), []string{paths.DataDir, paths.StoreDir}) {
		// A directory that is a mount of the host's own is only emptied.
		if err := os.RemoveAll(n.Root.Path(path)); err != nil && !errors.Is(err, syscall.EBUSY) {
			return err
		}
	}
	for _, dir := range sharedDirs {
		_ = syscall.Rmdir(n.Root.Path(dir)) // It stays if somebody else has a file there.
	}
	systemctl("daemon-reload")
	return nil
}

// unmountBelow returns the mounts that remain. Removing a directory that still
// holds one would delete a volume's data.
func unmountBelow(dirs ...string) (remaining []string) {
	table, _ := os.ReadFile("/proc/self/mounts")
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\134`, `\`)
	for _, line := range slices.Backward(strings.Split(strings.TrimSpace(string(table)), "\n")) {
		target := unescape.Replace(strings.Fields(line)[1])
		if !slices.ContainsFunc(dirs, func(dir string) bool { return paths.Within(target, dir) && target != dir }) {
			continue
		}
		if err := syscall.Unmount(target, 0); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, syscall.ENOENT) {
			remaining = append(remaining, target)
		}
	}
	return remaining
}
