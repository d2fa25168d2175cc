// Package live is a cluster as it was seen, as plain data. Package observe
// fills it in, and a plan is made from it alone.
package live

import (
	"fmt"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/keyring"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/state"
)

// Traits are what a plan must know of the provider.
type Traits struct {
	// Hosted is set if a cloud runs the control plane.
	Hosted bool
	// Groups is set if groups or Karpenter launch the workers.
	Groups bool
	// BootStore is set if payloads and programs lie in a boot store.
	BootStore bool
	// KeptDir is the directory that a machine hands on to its successor: "/" for all, "" for none.
	KeptDir string
}

// IsGrouped reports whether a pool's machines come and join by themselves.
func (t Traits) IsGrouped(pool string) bool { return t.Groups && pool != revision.ControlPlanePool }

// Cluster is one look at a cluster.
type Cluster struct {
	Traits
	Time time.Time
	// Exists is set if the cluster has state. Applied is the spec in its Record.
	Exists  bool
	Record  state.Record
	Applied *spec.ClusterSpec
	// Nodes has the control plane first, and each pool by number.
	Nodes Nodes
	// NodeObjects holds the API's Nodes, by name, with or without a machine.
	NodeObjects map[string]*core.Node
	// APIDown says why the API could not be asked.
	APIDown error
	// Etcd is empty for a lone member whose API answers.
	Etcd Etcd

	Compared
	// Workloads is read only for a plan that moves pods.
	Workloads Workloads
}

// HasAPI reports whether the API answered.
func (c *Cluster) HasAPI() bool { return c.APIDown == nil }

// NewestOrder returns the highest number of an order that a node has had, and that node.
// The API speaks only for nodes whose machines the state does not know.
func (c *Cluster) NewestOrder() (sequence int64, node string) {
	reports := map[string]protocol.Report{}
	for name, object := range c.NodeObjects {
		reports[name] = kubeobj.Annotation[protocol.Report](object, protocol.ReportAnnotation)
	}
	for _, n := range c.Nodes {
		reports[n.Name] = n.Seen.Report
	}
	for name, report := range reports {
		if report.Sequence > sequence {
			sequence, node = report.Sequence, name
		}
	}
	return sequence, node
}

// StaleState returns an error if the nodes have been changed with a later state than the one at hand.
func (c *Cluster) StaleState() error {
	const advice = "use the newest state, with --state or SLIPWAY_HOME; " + `if it is lost, follow the runbook "The state is lost or old"`
	if use := c.Nodes.UnknownKey(c.Record.Keyring); use != "" {
		return fmt.Errorf("the state is behind the nodes: %s, which the state does not have; %s", use, advice)
	}
	if newest, node := c.NewestOrder(); c.Record.Sequence != 0 && newest > c.Record.Sequence {
		return fmt.Errorf("the state is behind the nodes: %s was changed at %s, with another copy of it; %s",
			node, time.UnixMicro(newest).UTC().Format(time.RFC3339), advice)
	}
	return nil
}

// UnknownKey says which control-plane node uses a key that a Keyring lacks; "" if none does.
func (nodes Nodes) UnknownKey(rings keyring.Keyring) string {
	for _, n := range nodes.ControlPlane() {
		for kind, ring := range n.Seen.Revision.Keys {
			if id := ring.Current.ID; id != keyring.First && !slices.Contains(rings[kind].IDs(), id) {
				return fmt.Sprintf("%s uses the %s key %s", n.Name, kind, id)
			}
		}
	}
	return ""
}

// Compared is what was read for one target.
type Compared struct {
	// Assigned holds, by pool, the machines that the provider would have it keep or get.
	Assigned map[string][]provider.Machine
	// Stacks are those that must change, in order.
	Stacks []provider.Stack
	// Agents holds the digest of this Slipway's agent, by architecture.
	Agents map[string]string

	// Addons has an entry for each of the target's objects.
	Addons []Object
	// Obsolete holds the objects that Slipway made and the target no longer has, the newest first.
	Obsolete []Object
	// CoreAddons is nil if the API is down, or no node has the target's kubeadm yet.
	CoreAddons []Object
	// UnwantedProxy is what there still is of kube-proxy, if the target turns it off.
	UnwantedProxy []Object
	// Policies names the NetworkPolicies, if the target does not enforce them.
	Policies []string
	// Access is nil if it could not be read. Its entries have no dry run.
	Access []Object
	// AWSAuth is the data of that ConfigMap.
	AWSAuth map[string]string

	// Boots holds the boot records, by pool.
	Boots map[string]protocol.Boot
	// Payloads is nil if they could not be listed.
	Payloads []Payload

	// EncryptionRefusals say which stored objects the target's config could not read.
	// EncryptionUnchecked says what could not be found out.
	EncryptionRefusals  []string
	EncryptionUnchecked error
	// Clients and Tokens are read only for a rotation. Tokens names the Secrets that hold a service account's.
	Clients []Client
	Tokens  []state.Object
	// PublishesTokenKeys is set if a cloud verifies tokens too.
	PublishesTokenKeys bool
}

// Client is a workload whose pods may call the API, with the CA that they read as they started.
type Client struct {
	state.Object
	// Rolls is set if a change to its template replaces its pods.
	Rolls bool
}

// ProxyAddon is what kube-proxy is called among the other add-ons.
const ProxyAddon = "slipway/kube-proxy"

// Object is a wanted object, and what the API has of it.
type Object struct {
	resolve.Manifest
	// Live is nil if there is none. Next is what a dry run would store.
	Live, Next *unstructured.Unstructured
	// Uncompared says why the API gave no answer that holds.
	Uncompared string
	// Refusal is the API's. UnknownKind is set if that is because it lacks the kind.
	Refusal     error
	UnknownKind bool
	// NotReady says what is wrong with Live, if anything is.
	NotReady string
	// TakesAlong names what Kubernetes deletes if the object is pruned, or becomes Next.
	TakesAlong []state.Object
}

// Payload is a stored Revision.
type Payload struct {
	Pool, ID string
	// Revision is nil if it is damaged, or not signed where it must be.
	Revision *revision.Revision
	// Readers are the nodes that may read a Secret, sorted. In a boot store the pool's role decides.
	Readers []string
}

// Workloads are what a drain or a removal could lose.
type Workloads struct {
	Pods    []core.Pod
	Volumes []core.PersistentVolume
	// Unknown says why they could not be listed.
	Unknown error
}

// VolumesOn lists the volumes on a node's disks that hold a claim's data. Those that go with their pod or their claim anyway are left out.
func (w Workloads) VolumesOn(node string) []core.PersistentVolume {
	return slices.DeleteFunc(slices.Clone(w.Volumes), func(volume core.PersistentVolume) bool {
		claim := volume.Spec.ClaimRef
		isGoing := volume.Status.Phase == core.VolumeReleased && volume.Spec.PersistentVolumeReclaimPolicy == core.PersistentVolumeReclaimDelete
		return claim == nil || isGoing || !kubeobj.LiesOn(volume, node) || w.isEphemeral(claim)
	})
}

func (w Workloads) isEphemeral(claim *core.ObjectReference) bool {
	return slices.ContainsFunc(w.Pods, func(pod core.Pod) bool {
		return pod.Namespace == claim.Namespace && slices.ContainsFunc(pod.Spec.Volumes, func(volume core.Volume) bool {
			return volume.Ephemeral != nil && pod.Name+"-"+volume.Name == claim.Name
		})
	})
}

// StoredRevision returns an empty Revision if the cluster does not have that one.
func (c *Cluster) StoredRevision(pool, id string) *revision.Revision {
	for _, stored := range c.Payloads {
		if stored.Pool == pool && stored.ID == id && stored.Revision != nil {
			return stored.Revision
		}
	}
	return &revision.Revision{}
}
