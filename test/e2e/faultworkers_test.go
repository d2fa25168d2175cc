//go:build e2e

package e2e

import "fmt"

// workerCrashes are changes that a process does not survive.
func workerCrashes() []faultCase {
	return []faultCase{
		{name: "KubeletFlagUnknown", want: undone, cause: "no-such-flag",
			patch: dropInPatch("kubelet.service", "Environment=KUBELET_EXTRA_ARGS=--no-such-flag")},
		{name: "UnitExits", want: undone, cause: `app\.service.*no licence key`,
			patch: workerPatch(serviceField("app", "ExecStart="+unitCommand("echo no licence key; exit 1")))},
		{name: "ContainerdConfigMalformed", want: refusedOrUndone, patch: containerdPatch("broken", "[plugins"), cause: "(?i)toml"},
		{name: "HookFails", want: undone, cause: "hook register failed.*the inventory is down",
			patch: workerPatch("hooks: [{name: register, script: 'echo the inventory is down; exit 3'}]")},
		{name: "KubeletFeatureGateUnknown", want: refusedOrUndone, patch: kubeletPatch("featureGates: {NoSuchGate: true}"),
			cause: "NoSuchGate"},
		{name: "UnitProgramMissing", want: undone, patch: workerPatch(serviceField("exporter", "ExecStart=/opt/exporter")),
			cause: `exporter\.service`},
		{name: "RuncMissing", want: undone, cause: "/no/such/runc",
			patch: containerdPatch("runc", "[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.runc.options]\nBinaryName = '/no/such/runc'")},
		{name: "HealthCheckFails", want: undone, cause: "health check app failed",
			patch: workerPatch("healthChecks: [{name: app, script: test -e /run/app.pid, timeout: 2s}]")},
		{name: "KubeletPortTaken", want: undone, patch: kubeletPatch("port: 7445"), cause: "address already in use|kubelet.service failed"},
		{name: "SysctlUnknown", want: undone, patch: workerPatch("sysctls: {net.core.no_such_setting: 1}"), cause: "no_such_setting"},
		{name: "HookHangs", want: undone, patch: workerPatch("hooks: [{name: stuck, script: sleep 600, timeout: 2s}]"), cause: "hook stuck"},
		{name: "MoreMemoryReservedThanThereIs", want: undone, patch: kubeletPatch("systemReserved: {memory: 100Ti}"),
			cause: "(?i)allocatable|reserv"},
		{name: "MountOfUnknownType", want: undone, cause: "mnt-data|/mnt/data",
			patch: workerPatch("mounts: [{path: /mnt/data, what: none, type: nosuchfs}]")},
		{name: "FileOwnerUnknown", want: undone, cause: "nosuchuser",
			patch: workerPatch("files: [{path: /etc/owned.conf, content: a, owner: nosuchuser}]")},
		{name: "StaticCPUsWithNoneReserved", want: refusedOrUndone, patch: kubeletPatch("cpuManagerPolicy: static"), cause: "(?i)reserv"},
		{name: "ContainerHookFails", want: undone, cause: "hook driver failed.*no such device",
			patch: workerPatch(`hooks: [{name: driver, container: {image: "busybox:stable", command: [sh, -c, "echo no such device; exit 1"]}}]`)},
	}
}

// workerFaults leave every process of Kubernetes running, or take the agent's means away.
func workerFaults() []faultCase {
	const (
		// The routes to other nodes are /24, so only longer ones win over them.
		blackholes = "for range in 10.244.{0..2}.{0,128}/25; do ip route %s blackhole $range; done"
		lostPlugin = `{"cniVersion": "1.0.0", "name": "ours", "plugins": [{"type": "no-such-plugin"}]}`
		onFirst    = "[[ $HOSTNAME == *-1 ]]"
	)
	cutOff := failedCheck("running-pods", "dns", "service", "pod-network")
	noKubelet := failedCheck("logs", "exec")
	return []faultCase{
		{name: "ForwardedPacketsDropped", want: undone, patch: firewallPatch("guard", "forward", "drop"),
			cause: cutOff, alsoKilledOn: "workers-1"},
		{name: "KubeletPortFiltered", want: undone, patch: firewallPatch("shield", "input", "tcp dport 10250 drop"), cause: noKubelet},
		{name: "ForwardingOff", want: refusedOrUndone, patch: workerPatch(`sysctls: {net.ipv4.ip_forward: "0"}`),
			cause: cutOff + "|ip_forward"},
		{name: "CNIPluginMissing", want: undone, patch: workerPatch(fileField("/etc/cni/net.d/05-ours.conflist", lostPlugin)),
			cause: "no-such-plugin"},
		{name: "ResolvConfMissing", want: undone, patch: kubeletPatch("resolvConf: /etc/no-such-resolv.conf"), cause: `no-such-resolv\.conf`},
		{name: "WrongClusterDNS", want: undone, patch: kubeletPatch("clusterDNS: [10.96.0.53]"), cause: failedCheck("dns")},
		{name: "RoomForOnePod", want: undone, patch: kubeletPatch("maxPods: 1"), cause: failedCheck("running-pods") + "|OutOfpods"},
		{name: "FirewallWithoutExecStop", want: undone, patch: oneshotPatch("sticky", nftFilter("sticky", "forward", "drop"), ""),
			cause: cutOff},
		{name: "DebuggingHandlersOff", want: undone, patch: kubeletPatch("enableDebuggingHandlers: false"), cause: noKubelet},
		// kube-proxy would mend a single flush within half a minute.
		{name: "RulesetFlushed", want: undone, cause: cutOff,
			patch: workerPatch(serviceField("flush", "ExecStart="+unitCommand("while nft flush ruleset; do sleep 0.2; done")))},
		{name: "PodsMayHaveOneProcess", want: undone, patch: kubeletPatch("podPidsLimit: 1"), cause: failedCheck("running-pods", "new-pod")},
		{name: "PodRangesBlackholed", want: undone, cause: cutOff,
			patch: oneshotPatch("routes", fmt.Sprintf(blackholes, "add"), fmt.Sprintf(blackholes, "del"))},
		{name: "KubeletOnLoopback", want: undone, patch: kubeletPatch("address: 127.0.0.1"), cause: noKubelet},
		{name: "MountHidesCNIPlugins", want: refusedOrUndone, cause: failedCheck("new-pod") + "|/opt/cni/bin",
			patch: workerPatch("mounts: [{path: /opt/cni/bin, what: tmpfs, type: tmpfs}]")},
		// An idle node may use less than a hundredth of a large machine.
		{name: "EvictionThresholdAlwaysMet", want: undone, patch: kubeletPatch(`evictionHard: {memory.available: "99.99%"}`),
			cause: failedCheck("running-pods", "pressure") + "|MemoryPressure"},
		{name: "AgentFrozen", want: undone, cause: "the agent stopped", alsoKilledOn: "workers-1",
			patch: oneshotPatch("freeze", "systemctl kill --kill-whom=main --signal=STOP slipway-agent.service", "")},
		{name: "UnitCrashesDuringTheSoak", want: undone, cause: `late\.service`,
			patch: poolPatch("rollout: {soak: 15s}, node: {" + serviceField("late", "ExecStart="+unitCommand("sleep 10; exit 1")) + "}"),
			then:  workersPrint("systemctl show -P LoadState late.service", "not-found")},
		{name: "AgentUnitBroken", want: refusedOrUndone, cause: "the agent stopped|slipway-agent",
			patch: dropInPatch("slipway-agent.service", "ExecStart=", "ExecStart=/bin/false")},
		{name: "UnitCrashesOnANodeThatWasDone", want: undone, cause: `workers-1 failed after its change.*later\.service.*went back`,
			patch: workerPatch(serviceField("later", "ExecStart="+unitCommand("if "+onFirst+"; then sleep 15; exit 1; fi; exec sleep infinity")) +
				fmt.Sprintf(", hooks: [{name: slow, script: %q}]", onFirst+" || sleep 18")),
			then: workersPrint("systemctl show -P LoadState later.service", "not-found")},
		{name: "LinkDown", want: undone, patch: oneshotPatch("link", "ip link set eth0 down", "ip link set eth0 up"),
			cause: cutOff + "|API|not Ready"},
		{name: "RebootMasked", want: refusedOrUndone, cause: "reboot",
			patch: workerPatch("units: [{name: reboot.target, mask: true}], " + fileField("/etc/modprobe.d/ours.conf", "blacklist floppy\n"))},
		{name: "ShutdownHangs", want: undone, cause: `reboot did not finish.*stubborn\.service`,
			patch: workerPatch(serviceField("stubborn", "Type=oneshot", "RemainAfterExit=yes", "ExecStart=/bin/true",
				"ExecStop=/bin/sleep infinity", "TimeoutStopSec=infinity") + ", " + fileField("/etc/modprobe.d/ours.conf", "blacklist floppy\n"))},
		{name: "TooFewTasksForAnyUnit", want: undone, cause: "(?i)reboot|the agent stopped|fork|thread|temporarily unavailable",
			patch: workerPatch(fileField("/etc/systemd/system.conf.d/tasks.conf", "[Manager]\nDefaultTasksMax=6\n")),
			then:  workersPrint("systemctl show -P DefaultTasksMax | grep -cvx 6", "1")},
	}
}
