// Package paths says where things lie on a node.
package paths

import (
	"net/url"
	"path"
	"strings"
)

// Where things lie on a node.
const (
	ConfigDir     = "/etc/slipway"
	DataDir       = "/var/lib/slipway"
	RunDir        = "/run/slipway"
	StoreDir      = "/opt/slipway"
	UserUnitDir   = "/etc/systemd/system"
	SystemUnitDir = "/usr/local/lib/systemd/system"
	ManifestDir   = "/etc/kubernetes/manifests"
	PKIDir        = "/etc/kubernetes/pki"
	// AgentPath links to the agent that the service runs, and RescuePath to the last one that is known to work.
	AgentPath  = StoreDir + "/slipway-agent"
	RescuePath = StoreDir + "/rescue"
	// Migrated holds the number of the last migration that the node's files have had.
	Migrated = DataDir + "/migrated"
	// CNIConfig is the one file of Slipway's own pod network.
	CNIConfig = "/etc/cni/net.d/10-slipway.conflist"
	// Identity says which node of which cluster the machine is.
	Identity = DataDir + "/identity.json"
	// KubeletGate exists once all that kubelet waits for is done in this boot.
	KubeletGate       = RunDir + "/prepared"
	KubeletKubeconfig = "/etc/kubernetes/kubelet.conf"
	// HostedKubeconfig is kubelet's on EKS.
	HostedKubeconfig  = "/var/lib/kubelet/kubeconfig"
	KubeletPKIDir     = "/var/lib/kubelet/pki"
	KubeletCredential = KubeletPKIDir + "/kubelet-client-current.pem"
	KubeletNodeEnv    = ConfigDir + "/node.env"
	AdminKubeconfig   = "/etc/kubernetes/admin.conf"
	// InotifyLimit holds how many inotify instances a user may have.
	InotifyLimit = "/proc/sys/fs/inotify/max_user_instances"
	// ResolvConf links to the file that names the node's real DNS servers.
	ResolvConf    = ConfigDir + "/resolv.conf"
	RegistryLogin = "/var/lib/kubelet/config.json"
	// SnapshotPath is where a restore leaves the data for a founder's etcd.
	SnapshotPath = StoreDir + "/snapshot.db"
	// RevokedPath lies beside it, and names the ClusterRoleBindings that must not come back, one on each line.
	RevokedPath = StoreDir + "/revoked"
	// BackupDir holds a control-plane node's scheduled backups, and BackupCopyDir those that other nodes have sent.
	BackupDir     = "/var/backups/slipway"
	BackupCopyDir = BackupDir + "/copies"
	// BackupLogin holds backup.credentials.
	BackupLogin      = ConfigDir + "/backup-login"
	EtcdDir          = "/var/lib/etcd"
	ContainerdSocket = "/run/containerd/containerd.sock"
	// VolumeDir holds workloads' volumes. It lies outside DataDir, which leaves a host with the cluster.
	VolumeDir = "/var/lib/slipway-volumes"
	// ProxyLogin holds the proxy's variables, with its login, as NAME=VALUE lines.
	ProxyLogin = ConfigDir + "/proxy.env"
	// MetricsPort holds the port at which the agent serves its metrics. Without it, none are served.
	MetricsPort = ConfigDir + "/metrics-port"
	// AuthorizedKeys is how the CLI logs in on EC2.
	AuthorizedKeys = "/root/.ssh/authorized_keys"
	// PolicyMark is a directory that exists once platform.networkPolicy has had a pod on the node.
	PolicyMark = DataDir + "/network-policy"
	// ExtraImageDir holds archives of images that no Revision names.
	ExtraImageDir = StoreDir + "/images/extra"
)

// BinaryPath is where a program that came with a Kubernetes version is stored.
func BinaryPath(kubernetes, name string) string {
	return path.Join(StoreDir, "kubernetes", kubernetes, name)
}

// ImagePath is where the archive of a preloaded image is stored.
func ImagePath(ref string) string {
	return path.Join(StoreDir, "images", url.QueryEscape(ref)+".tar")
}

// ExtraImagePath is where the archive of an image that no Revision names is stored.
func ExtraImagePath(ref string) string {
	return path.Join(ExtraImageDir, path.Base(ImagePath(ref)))
}

// AgentBinaryPath is where the agent with the given digest is stored.
func AgentBinaryPath(digest string) string {
	return path.Join(StoreDir, "agents", digest, "slipway")
}

// LentAgentPath links to the agent that a CLI has put on a node whose own does not speak the CLI's protocol.
func LentAgentPath(protocol string) string { return path.Join(StoreDir, "lent-agent-"+protocol) }

// ManifestPath is where a component's static pod lies.
func ManifestPath(component string) string {
	return path.Join(ManifestDir, component+".yaml")
}

// Within reports whether child is dir or lies below it.
func Within(child, dir string) bool {
	return child == dir || strings.HasPrefix(child, strings.TrimSuffix(dir, "/")+"/")
}
