package revision

// Names that the CLI and the agents share in the Kubernetes API.
const (
	Namespace = "slipway-system"
	// OrderAnnotation on a Node holds an Order, ReportAnnotation a Report.
	OrderAnnotation  = "slipway/order"
	ReportAnnotation = "slipway/report"
	PoolLabel        = "slipway/pool"
	// PayloadKey is where a payload Secret holds its Revision.
	PayloadKey = "revision"
	// RoutesConfigMap maps each node's pod range to its address.
	RoutesConfigMap = "routes"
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
	// APIAddress is the address that APIHost stands for.
	APIAddress string `json:"apiAddress"`
	// Labels and Taints are those that the node registers with.
	Labels map[string]string `json:"labels,omitempty"`
	Taints []string          `json:"taints,omitempty"`
}

// Enrolment gives a machine its identity. The certificate is for a key that
// never left the node.
type Enrolment struct {
	Identity    Identity `json:"identity"`
	Certificate []byte   `json:"certificate"`
	// PKI holds files for PKIDir: the CA, and on the control plane its keys.
	PKI map[string][]byte `json:"pki"`
}

// Order points a node at a Revision. A node obeys each Sequence once and never
// a lower one, so a reverted order is not tried again and a stale one is ignored.
type Order struct {
	Sequence int64  `json:"sequence"`
	Revision string `json:"revision"`
	// Agent is the digest of the agent that should carry the order out.
	Agent string `json:"agent,omitempty"`
}

// Delivery is an Order handed over on the node itself, with its Revision.
type Delivery struct {
	Order    Order     `json:"order"`
	Revision *Revision `json:"revision"`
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

// Report is a node's answer to an Order. Its texts have secrets masked.
type Report struct {
	Sequence int64 `json:"sequence"`
	Phase    Phase `json:"phase"`
	// Revision is the one in force.
	Revision string   `json:"revision,omitempty"`
	Message  string   `json:"message,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Observation is what a node says of itself.
type Observation struct {
	Identity Identity `json:"identity"`
	// Revision has its secrets left out.
	Revision *Revision `json:"revision"`
	Facts    Facts     `json:"facts"`
	Report   Report    `json:"report"`
	Agent    string    `json:"agent"`
	BootID   string    `json:"bootID"`
	// Boot says how the work of this boot went.
	Boot Report `json:"boot"`
}
