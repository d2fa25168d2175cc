package compile

import (
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"slipway/internal/backup"
	"slipway/internal/config/spec"
	"slipway/internal/migrate"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

var componentNames = []string{versions.Etcd, versions.APIServer, versions.ControllerManager, versions.Scheduler}

const (
	localAPIServer = "127.0.0.1:" + protocol.APIServerPort
	// clientDir holds the certificates with which components reach the API.
	clientDir = paths.PKIDir + "/clients"
)

// DefaultCertificateLifetime is that of a spec that names none.
const DefaultCertificateLifetime = 365 * 24 * time.Hour

// pod gathers one component's flags and volumes.
type pod struct {
	name     string
	declared *spec.Component
	args     map[string][]string
	volumes  []volume
}

type volume struct {
	Name      string `json:"name"`
	HostPath  string `json:"hostPath"`
	MountPath string `json:"mountPath"`
	ReadOnly  bool   `json:"readOnly"`
	PathType  string `json:"pathType"`
}

func (b *builder) controlPlane() {
	plane := &b.cluster.ControlPlane
	lifetime := b.cluster.Kubernetes.CertificateLifetime.Or(DefaultCertificateLifetime)
	b.revision.Certificates = revision.Certificates{Lifetime: lifetime, Names: []string{
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + clusterDomain,
		spec.ServiceAddress(b.revision.Network.ServiceCIDR, 1)}}
	b.endpoint(plane.Endpoint)
	b.backups()
	b.addKubeconfig(paths.AdminKubeconfig, protocol.APIAddress, clientDir+"/admin.crt", clientDir+"/admin.key")
	b.addComponent(versions.Etcd, "http://127.0.0.1:2381/health?serializable=true&exclude=NOSPACE", migrate.EtcdNote, etcdSettings(plane.Etcd))

	apiServer := &pod{name: versions.APIServer, declared: &plane.APIServer, args: map[string][]string{
		// Without these two, open watches hold up a restart for 30 seconds.
		"shutdown-watch-termination-grace-period": {"1s"},
		"shutdown-send-retry-after":               {"true"},
		// No node joins with a token.
		"enable-bootstrap-token-auth": {"false"},
	}}
	b.signIn(apiServer)
	b.serviceAccountIssuers(apiServer)
	b.addPod(apiServer, "apiServer", "https://"+localAPIServer+"/readyz")

	controllerManager := b.controller(versions.ControllerManager, "controller-manager", &plane.ControllerManager)
	controllerManager.args["cluster-signing-duration"] = []string{lifetime.String()}
	// Each controller asks for its account as it starts, and none works until all have.
	controllerManager.args["kube-api-burst"] = []string{"200"}
	b.addPod(controllerManager, "controllerManager", "https://127.0.0.1:10257/healthz")
	b.addPod(b.controller(versions.Scheduler, "scheduler", &plane.Scheduler), "scheduler", "https://127.0.0.1:10259/readyz")
}

func (b *builder) endpoint(endpoint spec.Endpoint) {
	b.revision.FloatingAddress = endpoint.VirtualIP
	for _, name := range append([]string{endpoint.Name, endpoint.VirtualIP}, endpoint.ExtraSANs...) {
		if address, err := netip.ParseAddr(name); err == nil {
			name = address.String()
		}
		if name != "" {
			b.revision.Certificates.Names = append(b.revision.Certificates.Names, strings.ToLower(name))
		}
	}
	for _, text := range b.cluster.ControlPlane.Hosts {
		if host, _ := spec.ParseHost(text); endpoint.Name+endpoint.VirtualIP == "" {
			b.revision.Certificates.Names = append(b.revision.Certificates.Names, strings.ToLower(host.Name))
		}
	}
}

func (b *builder) backups() {
	b.revision.Backup = b.cluster.BackupSchedule()
	given := b.cluster.Backup
	if given == nil || given.Credentials == nil {
		return
	}
	if _, err := backup.ParseLogin(given.Login.Data); err != nil && given.Login.Known {
		b.problems.Errorf(given.Credentials.At, "%s %v", given.Login.Origin, err)
	}
	b.add(given.Credentials.At, b.fileOf(paths.BackupLogin, given.Login, 0o400))
}

// controller starts the pod of a component that is a client of the API.
func (b *builder) controller(name, stem string, declared *spec.Component) *pod {
	dir, server := path.Join(clientDir, stem), protocol.APIAddress
	p := &pod{name: name, declared: declared, args: map[string][]string{}, volumes: []volume{{"slipway-client", dir, dir, true, "Directory"}}}
	if name == versions.Scheduler {
		p.volumes = append(p.volumes, volume{"slipway-ca", clusterCA, clusterCA, true, "File"})
	}
	// A lone node has no rival, and would only lose its lease whenever the API server restarts.
	if b.cluster.AllPools()[0].Size() == 1 {
		p.args["leader-elect"], server = []string{"false"}, protocol.HoldingProxyAddress
	}
	b.addKubeconfig("/etc/kubernetes/"+stem+".conf", server, dir+"/client.crt", dir+"/client.key", name)
	return p
}

func (b *builder) addPod(p *pod, field, healthURL string) {
	p.declared = b.withProfile(p.name, p.declared)
	b.declare(p)
	b.addComponent(p.name, healthURL, migrate.FlagOrderNote(p.args),
		fields{field: fields{"extraArgs": extraArgs(p.args), "extraVolumes": p.volumes, "extraEnvs": b.envList()}})
}

func extraArgs[V ~[]string](flags map[string]V) (args []fields) {
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		for _, value := range flags[name] {
			args = append(args, fields{"name": name, "value": kubeobj.EscapeVariables(value)})
		}
	}
	return args
}

// etcdSettings is empty with no flags, so that such a spec restarts no etcd.
func etcdSettings(etcd spec.Etcd) fields {
	if len(etcd.Args) == 0 {
		return fields{}
	}
	return fields{"etcd": fields{"local": fields{"dataDir": paths.EtcdDir, "extraArgs": extraArgs(etcd.Args)}}}
}

// addComponent gives each component a kubeadm config of its own, so that a
// change to one leaves the others' manifests as they are.
func (b *builder) addComponent(name, healthURL, comment string, settings fields) {
	config := path.Join(paths.ConfigDir, "kubeadm", name+".yaml")
	b.addOwn(config, append([]byte(comment), toYAML(spec.MergeFields(clusterConfiguration(b.in), settings))...), name)
	b.revision.Images = append(b.revision.Images, b.images.Of(name))
	b.revision.Components = append(b.revision.Components,
		revision.Component{Name: name, Image: b.images.Of(name), KubeadmConfig: config, HealthURL: healthURL})
}

func clusterConfiguration(in Inputs) fields {
	kubernetes := in.Spec.Cluster.Spec.Kubernetes
	return fields{
		"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration",
		"clusterName":          in.Spec.Cluster.Metadata.Name,
		"kubernetesVersion":    in.Kubernetes.Tag(),
		"controlPlaneEndpoint": protocol.APIAddress,
		"networking":           fields{"podSubnet": kubernetes.PodCIDR, "serviceSubnet": kubernetes.ServiceCIDR, "dnsDomain": clusterDomain},
	}
}
