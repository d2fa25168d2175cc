package versions

// UpstreamRegistry is where the Kubernetes project publishes its images.
const UpstreamRegistry = "registry.k8s.io"

// AuthenticatorImage is EKS Distro's build; the project itself publishes none.
const AuthenticatorImage = "public.ecr.aws/eks-distro/kubernetes-sigs/aws-iam-authenticator:v0.7.13-eks-1-35-9"

// The programs that run as pods. Each is also the name of its container.
const (
	APIServer         = "kube-apiserver"
	ControllerManager = "kube-controller-manager"
	Scheduler         = "kube-scheduler"
	Etcd              = "etcd"
	KubeProxy         = "kube-proxy"
	CoreDNS           = "coredns"
	Authenticator     = "aws-iam-authenticator"
	Pause             = "pause"
)

// The programs that lie on every node.
var (
	KubernetesBinaries = []string{"kubeadm", "kubelet", "kubectl"}
	ContainerdBinaries = []string{"containerd", "containerd-shim-runc-v2", "ctr"}
	CNIBinaries        = []string{"bandwidth", "bridge", "host-local", "loopback", "portmap", "ptp"}
)

// Binaries lists every program that lies on a node.
func Binaries() []string {
	all := append([]string{"runc"}, KubernetesBinaries...)
	return append(append(all, ContainerdBinaries...), CNIBinaries...)
}

// Images maps each program that runs as a pod to its upstream image.
func (v Kubernetes) Images() map[string]string {
	images := map[string]string{
		Etcd:          EtcdImage(v.Release().Etcd),
		CoreDNS:       UpstreamRegistry + "/coredns/coredns:" + v.Release().CoreDNS,
		Authenticator: AuthenticatorImage,
		Pause:         UpstreamRegistry + "/pause:" + v.Release().Pause,
	}
	for _, name := range []string{APIServer, ControllerManager, Scheduler, KubeProxy} {
		images[name] = UpstreamRegistry + "/" + name + ":" + v.Tag()
	}
	return images
}
