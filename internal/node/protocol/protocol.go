// Package protocol is what the CLI and the agents say to each other. Both sides speak exactly one Number.
package protocol

import (
	"cmp"
	"time"

	"slipway/internal/node/revision"
)

// Names that the CLI and the agents share in the Kubernetes API.
const (
	Namespace = "slipway-system"
	// OrderAnnotation on a Node holds an Order, ReportAnnotation a Report.
	OrderAnnotation  = "slipway/order"
	ReportAnnotation = "slipway/report"
	// SignatureAnnotation holds the signature of the Order.
	SignatureAnnotation = "slipway/order-signature"
	// ReportSignatureAnnotation holds that of the Report.
	ReportSignatureAnnotation = "slipway/report-signature"
	// NumberAnnotation holds the Number that the node's agent speaks.
	NumberAnnotation = "slipway/protocol"
	PoolLabel        = "slipway/pool"
	// KubeletClient is the user as whom the API server calls kubelets.
	KubeletClient = "kube-apiserver-kubelet-client"
	// ControlPlaneRole is the label, and the taint, of control-plane nodes.
	ControlPlaneRole = "node-role.kubernetes.io/control-plane"
	// DigestRecord holds the SHA-256 of a file that is sent to a node in a tar.
	DigestRecord = "SLIPWAY.sha256"
	// PayloadKey is where a payload Secret holds its Revision, and SignatureKey the signature of that.
	PayloadKey   = "revision"
	SignatureKey = "signature"
	// PolicyDaemonSet, in kube-system, enforces NetworkPolicies. It is its container's name too.
	PolicyDaemonSet  = "network-policy"
	PolicyHealthPort = 20244
	// PeersConfigMap holds a Peer for each node, so that none need watch all Nodes.
	PeersConfigMap = "peers"
)

// PayloadName is the name of the Secret that carries a Revision.
func PayloadName(pool, id string) string { return pool + "-" + id }

// Identity is what sets one node apart from the others of its pool.
type Identity struct {
	Format     int    `json:"format"`
	Cluster    string `json:"cluster"`
	ClusterUID string `json:"clusterUID"`
	Name       string `json:"name"`
	Pool       string `json:"pool"`
	Address    string `json:"address"`
	// Founder marks the one node that may start etcd with no other member.
	Founder bool `json:"founder,omitempty"`
	// Labels and Taints are those that the node registers with.
	Labels map[string]string `json:"labels,omitempty"`
	Taints []string          `json:"taints,omitempty"`
	// ProviderID is how a cloud names the machine.
	ProviderID string `json:"providerID,omitempty"`
	// Names are those of a cloud's balancer, for a control-plane node's certificate.
	Names []string `json:"names,omitempty"`
	// Hosted marks a node of EKS.
	Hosted bool `json:"hosted,omitempty"`
}

// Peer is what every node knows of each other one.
type Peer struct {
	Address      string `json:"address"`
	PodCIDR      string `json:"podCIDR,omitempty"`
	ControlPlane bool   `json:"controlPlane,omitempty"`
}

// Enrolment gives a machine its identity. The certificate is for a key that
// never left the node.
type Enrolment struct {
	Identity    Identity `json:"identity"`
	Certificate []byte   `json:"certificate"`
	// ControlPlane lists the addresses of the control-plane nodes.
	ControlPlane []string `json:"controlPlane"`
	// PKI holds files for PKIDir: the CA, and on the control plane its keys.
	PKI map[string][]byte `json:"pki"`
	// OrderKey is the key by which the node verifies orders.
	OrderKey PublicKey `json:"orderKey,omitempty"`
}

// Order points a node at a Revision. A node obeys each Sequence once and never
// a lower one, so a reverted order is not tried again and a stale one is ignored.
type Order struct {
	Sequence int64  `json:"sequence"`
	Revision string `json:"revision"`
	// Agent is the digest of the agent that should carry the order out.
	Agent string `json:"agent,omitempty"`
	// Limit is the most that the node may do.
	Limit Limit `json:"limit,omitzero"`
	// Soak is how much longer than usual the node must stay healthy before it keeps the change.
	Soak time.Duration `json:"soak,omitempty"`
	// MayDecline has a node that does not pass every check beforehand leave the change to another canary.
	MayDecline bool `json:"mayDecline,omitempty"`
	// Skip names the checks to leave out.
	Skip []string `json:"skip,omitempty"`
	// Undoes marks the order that takes a change back, because that has failed elsewhere or later.
	Undoes bool `json:"undoes,omitempty"`
}

// Delivery is an Order handed over on the node itself, with its Revision.
type Delivery struct {
	Order    Order              `json:"order"`
	Revision *revision.Revision `json:"revision"`
}

// Phase is how far a node has come with an Order.
type Phase string

// Reverted means that the node is back at its old Revision. Failed means that
// it is not: it had none, or going back did not heal it.
const (
	Working  Phase = "working"
	Done     Phase = "done"
	Reverted Phase = "reverted"
	Failed   Phase = "failed"
)

// NotPickedUp is the message for an order that lies in the inbox.
const NotPickedUp = "waiting for the agent"

// IsFinal reports whether the node is finished with the Order.
func (p Phase) IsFinal() bool { return p == Done || p == Reverted || p == Failed }

// Report is a node's answer to an Order. Its texts have secrets masked.
type Report struct {
	Sequence int64 `json:"sequence"`
	Phase    Phase `json:"phase"`
	// Revision is the one in force.
	Revision string   `json:"revision,omitempty"`
	Message  string   `json:"message,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Excused lists the checks that fail as they did before the order, and
	// Untried those that could not be tried. With either, the node is no canary.
	Excused []string `json:"excused,omitempty"`
	Untried []string `json:"untried,omitempty"`
	// Declined answers MayDecline. The phase is Reverted, and nothing was changed.
	Declined bool `json:"declined,omitempty"`
	// Undone answers Undoes.
	Undone bool `json:"undone,omitempty"`
}

// Observation is what a node says of itself.
type Observation struct {
	Identity Identity `json:"identity"`
	// Revision has its secrets left out.
	Revision *revision.Revision `json:"revision"`
	Facts    revision.Facts     `json:"facts"`
	Report   Report             `json:"report"`
	// Agent is the digest of the agent that the service runs. It is empty if that speaks another protocol.
	Agent  string `json:"agent"`
	BootID string `json:"bootID"`
	// Boot says how the work of this boot went.
	Boot Report `json:"boot"`
	// Store lists the paths of the programs and images that the node has.
	Store []string `json:"store"`
	// OrderKey is the key by which the node verifies orders, if it has one.
	OrderKey PublicKey `json:"orderKey,omitempty"`
	// Overrides lists files of others that change the Revision's units, such as systemctl edit makes.
	Overrides []string `json:"overrides,omitempty"`
	// Enrolled is false if the enrolment was interrupted.
	Enrolled   bool      `json:"enrolled"`
	LastBackup time.Time `json:"lastBackup,omitzero"`
	// StoredBackup is when the last backup was made that has reached every place where it is to lie.
	StoredBackup time.Time `json:"storedBackup,omitzero"`
	// BackupErrors say why the last backup, or a copy of it, has failed.
	BackupErrors []string `json:"backupErrors,omitempty"`
	// Briefing is the digest of the one that a control-plane node has. Briefed is when it got that.
	Briefing string    `json:"briefing,omitempty"`
	Briefed  time.Time `json:"briefed,omitzero"`
	// Etcd is as a control-plane node last saw its member; nil if that does not answer.
	Etcd *Store `json:"etcd,omitempty"`
	// Members is etcd as a control-plane node sees it now. It is set only if all answered at once, and were healthy.
	Members []Member `json:"members,omitempty"`
	// ControlPlane lists the addresses at which the node looks for the API.
	ControlPlane []string `json:"controlPlane,omitempty"`
	// ReportKey verifies the reports on the node's Node.
	ReportKey PublicKey `json:"reportKey,omitempty"`
	// KubeletExpiry is when the node loses its way into the API.
	KubeletExpiry time.Time `json:"kubeletExpiry,omitzero"`
	// KubeletIssuer is the key id of the CA behind that certificate.
	KubeletIssuer []byte `json:"kubeletIssuer,omitempty"`
	// Expiry is when the first of the node's certificates runs out.
	Expiry time.Time `json:"expiry,omitzero"`
	// FailedUnits lists those of the Revision.
	FailedUnits []string `json:"failedUnits,omitempty"`
	// Acknowledged is the sequence of the last order whose revert a later apply has made good.
	Acknowledged int64 `json:"acknowledged,omitempty"`
}

// NeedsTakeover reports whether the node's service speaks another protocol, and so takes no order yet.
func (o Observation) NeedsTakeover() bool { return o.Identity.ClusterUID != "" && o.Agent == "" }

// Revert says why the node did not keep its last change; "" if it did, or an apply has ended well since.
func (o Observation) Revert() string {
	switch report := o.Report; {
	case report.Declined || report.Sequence <= o.Acknowledged:
		return ""
	case report.Phase == Reverted || report.Phase == Failed:
		return cmp.Or(report.Message, string(report.Phase))
	case report.Undone:
		return "the rollout failed, and took the change back"
	default:
		return ""
	}
}

// Package is one that an update installs. From is empty for a new one.
type Package struct {
	Name string `json:"name"`
	From string `json:"from,omitempty"`
	To   string `json:"to"`
}

// Updates is what an update would do to a node.
type Updates struct {
	Packages []Package `json:"packages"`
	// Reboot is set if one is known to be needed. A package may still ask for one as it is installed.
	Reboot bool `json:"reboot,omitempty"`
	// Stale says why some package list could not be refreshed.
	Stale string `json:"stale,omitempty"`
}

// Member is one member of etcd.
type Member struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Healthy bool   `json:"healthy"`
	Leader  bool   `json:"leader,omitempty"`
	Learner bool   `json:"learner,omitempty"`
}

// Introduction is what a machine says of itself before it is enrolled.
type Introduction struct {
	PublicKey []byte   `json:"publicKey"`
	Store     []string `json:"store"`
	Warnings  []string `json:"warnings,omitempty"`
}

// Credential is a client certificate, with its key and the CA to trust.
type Credential struct {
	CA   []byte `json:"ca"`
	Cert []byte `json:"cert"`
	Key  []byte `json:"key"`
}
