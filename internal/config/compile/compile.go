// Package compile turns resolved input into what the cluster should be. It is
// pure: the same input gives the same bytes.
package compile

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/config/builtin"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/config/userdata"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// Inputs is all that compiling reads.
type Inputs struct {
	Spec       *spec.Input
	Addons     resolve.Addons
	Kubernetes versions.Kubernetes
	// Etcd is the tag of its image; by default, the one that goes with Kubernetes.
	Etcd string
	// DigestKey keeps a secret's digest from being a way to guess the secret.
	DigestKey string
	// Account is the id of the AWS account, if a role has to be named.
	Account string
	// Karpenter holds what each of its pools keeps, by the pool's name.
	Karpenter map[string]Kept
}

// Builtin returns what Slipway's own add-ons follow from, but for images.
func (in Inputs) Builtin() builtin.Inputs {
	return builtin.Inputs{Name: in.Spec.Cluster.Metadata.Name, Cluster: &in.Spec.Cluster.Spec, Kubernetes: in.Kubernetes,
		Account: cmp.Or(in.Account, "000000000000"), Seed: in.DigestKey}
}

// Desired is what the cluster should be.
type Desired struct {
	Kubernetes versions.Kubernetes
	// Etcd is the tag of its image.
	Etcd string
	// Pools starts with the control plane, unless AWS runs that.
	Pools []Pool
	// Addons are the user's objects and Slipway's own.
	Addons []resolve.Manifest
	// Charts has an entry for each add-on that is one.
	Charts []resolve.Chart
	// Access is Slipway's namespace, and then the rights of nodes and of the API server.
	Access []*unstructured.Unstructured
	// CoreAddons is the kubeadm config from which DNS and the proxy are made.
	CoreAddons []byte
	Images     *Images
}

// Pool is what one pool's nodes should be.
type Pool struct {
	Name       string
	Size, Most int
	Hosts      []string
	// Arch and Karpenter are for aws and eks.
	Arch      string
	Karpenter bool
	// Image is the AMI of one of Karpenter's pools.
	Image Image
	// Profile names an instance profile that Slipway does not make.
	Profile string
	// RepairAfter is how long a group's node may be NotReady; 0 for ever.
	RepairAfter time.Duration
	Revision    *revision.Revision
	UserData    []byte
	// Parts are what UserData is made of.
	Parts          []userdata.Part
	Marks          kubeobj.Marks
	MaxUnavailable spec.Portion
	MaxSurge       spec.Portion
	DrainTimeout   time.Duration
	Soak           time.Duration
	// Shape holds what only a new machine can change, by the keys of package shape.
	Shape map[string]string
}

// Pool returns the pool called name, or nil.
func (d *Desired) Pool(name string) *Pool {
	for i := range d.Pools {
		if d.Pools[i].Name == name {
			return &d.Pools[i]
		}
	}
	return nil
}

// DefaultDrainTimeout is that of a pool that names none.
const DefaultDrainTimeout = 10 * time.Minute

// Compile adds what is wrong to problems; the result is only of use if nothing is.
func Compile(in Inputs, problems *problem.List) *Desired {
	cluster := &in.Spec.Cluster.Spec
	in.Etcd = cmp.Or(in.Etcd, in.Kubernetes.Release().Etcd)
	desired := &Desired{Kubernetes: in.Kubernetes, Etcd: in.Etcd, Images: newImages(in, problems)}
	for _, pool := range cluster.AllPools() {
		b := newBuilder(in, pool, desired.Images, problems)
		desired.Pools = append(desired.Pools, b.build(pool))
	}
	warnOfSkippedSysctls(in.Spec, problems)
	warnOfCloud(cluster, problems)
	desired.Access = accessObjects(cluster.Provider.EKS != nil)
	desired.CoreAddons = coreAddonConfig(in)
	desired.Addons = addons(in, desired.Pools, desired.Images, problems)
	desired.Charts = charts(in, desired.Images)
	return desired
}

func (b *builder) build(pool spec.Pool) Pool {
	b.proxy()
	if b.revision.Hosted {
		b.hostedKubelet()
		b.hostedContainerd()
	} else {
		b.programs()
		b.containerd()
		b.kubelet()
	}
	b.registry()
	b.keepRoutes()
	b.admitReaders()
	b.system()
	b.userFiles()
	b.units()
	b.mounts()
	parts := b.userData()
	b.hooks()
	b.healthChecks()
	if b.revision.IsControlPlane() {
		b.controlPlane()
	}
	b.checkPaths()
	b.checkIsolation(pool)
	b.finish(pool)
	built := PoolOf(b.cluster, pool, b.revision)
	built.UserData, built.Parts, built.Marks, built.Shape, built.Image = b.pack(pool, parts), parts, b.marks(pool), b.shape, b.in.Karpenter[pool.Name].Image
	return built
}

// PoolOf returns a pool with a Revision, and with what follows from the spec without any of its files.
func PoolOf(cluster *spec.ClusterSpec, pool spec.Pool, r *revision.Revision) Pool {
	return Pool{Name: pool.Name, Size: pool.Size(), Most: pool.Most(), Revision: r, Hosts: pool.Hosts, Arch: pool.Arch(), Karpenter: pool.HasKarpenter(),
		Profile: pool.InstanceProfile, RepairAfter: cluster.RepairAfter(pool), MaxSurge: pool.Rollout.MaxSurge, MaxUnavailable: pool.Rollout.MaxUnavailable,
		DrainTimeout: pool.Rollout.DrainTimeout.Or(DefaultDrainTimeout), Soak: time.Duration(pool.Rollout.Soak)}
}
