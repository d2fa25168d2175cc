package compile

import (
	"slices"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
)

const (
	kubeletConfig = "/var/lib/kubelet/config.yaml"
	kubeletDropIn = "00-slipway.conf"
	clusterCA     = paths.PKIDir + "/ca.crt"
	clusterDomain = "cluster.local"
)

func (b *builder) kubelet() {
	config := fields{
		"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
		"authentication":           fields{"x509": fields{"clientCAFile": clusterCA}},
		"cgroupDriver":             "systemd",
		"clusterDNS":               []string{spec.DNSAddress(b.revision.Network.ServiceCIDR)},
		"clusterDomain":            clusterDomain,
		"containerRuntimeEndpoint": "unix://" + paths.ContainerdSocket,
		"failCgroupV1":             false,
		"failSwapOn":               false,
		"resolvConf":               paths.ResolvConf,
		"rotateCertificates":       true,
		"serverTLSBootstrap":       true,
		"staticPodPath":            paths.ManifestDir,
	}
	if b.cluster.Provider.Local != nil {
		// The disk is the host's: how full it is says nothing about the node.
		config["imageGCHighThresholdPercent"] = 100
		config["evictionHard"] = fields{"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"}
	} else {
		config = spec.MergeFields(config, b.safeguards())
	}
	config = spec.MergeFields(config, b.hardenedKubelet())
	config = spec.MergeFields(config, b.node.Kubelet)
	b.checkKubelet(config)
	b.addOwn(kubeletConfig, toYAML(config), systemd.KubeletUnit)
	b.addKubeconfig(paths.KubeletKubeconfig, protocol.APIAddress, paths.KubeletCredential, paths.KubeletCredential, systemd.KubeletUnit)
	b.addService(systemd.KubeletUnit,
		systemd.Section("Unit", "Description", "kubelet", "Wants", "network-online.target",
			"After", "network-online.target "+systemd.ContainerdUnit+" "+systemd.BalancerUnit, "StartLimitIntervalSec", "0"),
		systemd.Section("Service", "ExecStart", binDir+"/kubelet", "Restart", "always", "RestartSec", "2"))
	// These are drop-ins so that they hold for a user's own kubelet.service too.
	readers := []string{systemd.KubeletUnit}
	b.addDropIn(systemd.KubeletUnit, kubeletDropIn, readers, systemd.Section("Service",
		"EnvironmentFile", paths.KubeletNodeEnv, "EnvironmentFile", "-/etc/default/kubelet", "ExecStart", "",
		"ExecStart", binDir+"/kubelet --config="+kubeletConfig+" --kubeconfig="+paths.KubeletKubeconfig+b.ecrLogin()+" $SLIPWAY_NODE_ARGS $KUBELET_EXTRA_ARGS"))
	b.add(problem.Place{}, revision.Gate())
}

// safeguards are the settings that keep a real machine alive. Each group is left
// out if the spec sets a field of it, since kubelet demands that they fit together.
func (b *builder) safeguards() fields {
	sets := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return b.node.Kubelet[name] != nil })
	}
	config, isNew := fields{}, b.cluster.Defaults >= versions.NodeReserves
	if isNew && !sets("shutdownGracePeriod", "shutdownGracePeriodCriticalPods", "shutdownGracePeriodByPodPriority") {
		config["shutdownGracePeriod"], config["shutdownGracePeriodCriticalPods"] = "30s", "10s"
	}
	if b.revision.Hosted {
		return config // nodeadm reserves by the instance's size, and names every threshold.
	}
	if isNew && !sets("kubeReserved", "systemReserved", "reservedSystemCPUs", "reservedMemory") {
		config["kubeReserved"] = fields{"cpu": "100m", "memory": "256Mi", "ephemeral-storage": "1Gi", "pid": "1000"}
		config["systemReserved"] = fields{"cpu": "50m", "memory": "256Mi", "pid": "1000"}
	}
	// Given one threshold, kubelet drops its others. An empty mapping is how they are turned off.
	if thresholds, _ := b.node.Kubelet["evictionHard"].(fields); len(thresholds) > 0 && !sets("mergeDefaultEvictionSettings") {
		config["evictionHard"] = fields{"memory.available": "100Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%",
			"imagefs.available": "15%", "imagefs.inodesFree": "5%"}
	}
	return config
}

func (b *builder) addKubeconfig(path, server, certFile, keyFile string, readers ...string) {
	content := pki.FileKubeconfig("https://"+server, clusterCA, certFile, keyFile)
	b.add(problem.Place{}, revision.File{Path: path, Content: content, Mode: 0o600, Restart: readers})
}
