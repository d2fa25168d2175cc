package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/artifact"
	"slipway/internal/cluster/live"
	"slipway/internal/config/compile"
	"slipway/internal/config/iam"
	"slipway/internal/config/resolve"
	"slipway/internal/node/keyring"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/seal"
	"slipway/internal/state"
)

// Work is what a step does, as data. Package apply has one executor for each type.
type Work interface{ kind() string }

// DeployStack creates, updates or deletes one stack.
type DeployStack struct {
	Stack provider.Stack
	// AwaitsNode is set if other steps are launching the first nodes, which the stack needs.
	AwaitsNode bool
}

// RestoreAgents puts this Slipway's agent on nodes that have lost theirs.
type RestoreAgents struct {
	Nodes []string
}

// DestroyMachines gives machines up with no drain, for a restore.
type DestroyMachines struct {
	Machines []provider.Machine
	// Leaving lists those whose hosts the cluster has no more use for.
	Leaving []string
}

// CreateControlPlane makes a new cluster's control-plane machines, so that every node
// can be told their addresses, and names the one that founds etcd.
type CreateControlPlane struct {
	Nodes   []string
	Founder string
}

// EnrolAgain tells workers where the control plane is now.
type EnrolAgain struct {
	Nodes []string
}

// ReachWorkers is EnrolAgain for those that were silent. The way to them may lead through the control plane.
type ReachWorkers struct {
	Nodes []string
}

// CatchUpKeys gives a backup's objects the keys that were rotated since.
type CatchUpKeys struct {
	Kinds []keyring.Kind
}

// TakeSnapshot keeps a backup of the cluster with the state.
type TakeSnapshot struct {
	// MayFail is set if the plan may be what mends etcd.
	MayFail bool
}

// KeepBackups is TakeSnapshot for a restore. It needs nothing of the state, which may be lost.
type KeepBackups struct {
	// Members are those that are about to be destroyed.
	Members live.Nodes
	// NoQuorum is set if their data was read for the plan. That holds only while they take no write.
	NoQuorum, MayFail bool
}

// GrantAccess applies Slipway's namespace and RBAC objects.
type GrantAccess struct {
	Objects []*unstructured.Unstructured
	// MayWait is set if a later step may be what makes the API take writes again.
	MayWait bool
}

// ApplyObjects changes the add-ons' objects, all or none.
type ApplyObjects struct {
	Subject string
	Rounds  []Round
	// MayLose lists what the plan names as going with the objects.
	MayLose []state.Object
	// Installs is set if there is nothing to go back to. Without Waits, no object but a hook must become ready.
	Installs, Waits bool
}

// Round is what is done once the objects of the rounds before it are ready. It has hooks, or objects.
type Round struct {
	Hooks, Apply, Prune []resolve.Manifest
	// Shrink holds the StatefulSets that delete claims as they shrink. Apply has them at their old size.
	Shrink []resolve.Manifest
}

// ApplyCoreAddons changes the objects of cluster DNS and kube-proxy.
type ApplyCoreAddons struct {
	// Only is nil for all.
	Only []state.Object
	// Digest is that of their settings.
	Digest string
	// Installs is set if there is nothing to go back to. SpreadsDNS then has the second DNS pod wait for a second node.
	Installs, SpreadsDNS bool
}

// WriteAWSAuth sets Slipway's entries in the aws-auth ConfigMap.
type WriteAWSAuth struct {
	Mappings []iam.Mapping
	ARNs     []string
}

// Goal is a Revision that nodes are taken to.
type Goal struct {
	*revision.Revision
	// KeysOnly is set if it differs from the last in its keys alone, and the nodes keep all their programs.
	KeysOnly bool
}

// ChangeNodes stores a Revision, and takes nodes to it in place.
type ChangeNodes struct {
	Goal  Goal
	Nodes []NodeChange
	Pace
	// Commits keeps the nodes at Goal if a later step fails: that step may write what only Goal can read.
	Commits bool
}

// SealKeys stores keys.json anew.
type SealKeys struct {
	To seal.To
}

// RewriteSecrets stores every Secret as the API servers write it now, and has etcd drop the older versions.
type RewriteSecrets struct{}

// RestartClients replaces the pods of workloads, once they would get both CAs.
type RestartClients struct {
	Workloads []state.Object
	// CA is the new one.
	CA keyring.Key
	// Nodes is how many a DaemonSet may have to go through.
	Nodes int
}

// RenewTokens has the Secrets get new tokens, and waits for pods to take up theirs.
type RenewTokens struct {
	Secrets []state.Object
}

// PublishTokenKeys tells the cloud which keys verify tokens.
type PublishTokenKeys struct{}

// ForgetCA takes the CAs that are no longer trusted from the ConfigMap that other API servers read.
type ForgetCA struct{}

// RecordKeys notes in the state that a stage of a rotation is through.
type RecordKeys struct {
	Kind keyring.Kind
	Seal seal.To
}

// AddNodes makes machines and has them join.
type AddNodes struct {
	Pool  string
	Nodes []string
	// Founder starts etcd.
	Founder string
	// Restored is sent to it first, by path: a snapshot, and the names of the bindings to take out of that.
	Restored artifact.Set
	// Clears is set if an earlier machine of the same name may have left something in the cluster.
	Clears bool
	// Pace is for a machine that never joined, and gives way to a new one.
	Pace
}

// LaunchNodes sets what a group's new nodes get, and waits until the group is full.
type LaunchNodes struct {
	Pool string
	Goal Goal
	// Adds is set if the pool is known to lack nodes.
	Adds bool
	// Stack is set if the pool's stack is yet to be made.
	Stack *provider.Stack
	// Unjoined lists the machines that were still on their way.
	Unjoined []string
	// CatchUp is the most that a node may do that was launched with the earlier Revision.
	CatchUp protocol.Limit
	Pace
}

// ReplaceNodes drains nodes and gives each a new machine.
type ReplaceNodes struct {
	Pool  string
	Nodes []string
	Pace
	// Grouped is set if the pool's group launches the successors. Surge has each become Ready before its node is drained.
	Grouped, Surge bool
	// Force gives up a machine that cannot be reached.
	Force bool
	// Unproved lists the nodes that a run which did not finish may have replaced already.
	Unproved []string
	// Back is what the pool goes back to if its first successor fails. It is nil if that cannot be made again.
	Back *compile.Pool
	// These two are left by an interrupted node replace: the nodes whose old machines are gone, and a group's new machines.
	Retired, Successors []string
}

// RemoveNodes drains nodes and takes them out of the cluster.
type RemoveNodes struct {
	Pool  string
	Nodes []string
	Pace
	// Closes keeps the pool's group from launching others in their place.
	Closes bool
}

// Pace is how a step moves through a pool.
type Pace struct {
	Batch int
	// Drain is unset if the API is down or nothing has run yet. AwaitsAPI is set if another step is still bringing the API up.
	Drain, AwaitsAPI bool
	// Checked has each node that has booted pass the checks of workloads, and the first again after Soak.
	Checked            bool
	DrainTimeout, Soak time.Duration
}

// RebootNodes drains nodes and reboots them.
type RebootNodes struct {
	Nodes []string
	Pace
}

// UpdateNodes drains nodes, upgrades their packages, and reboots those that then need it.
type UpdateNodes struct {
	Nodes []string
	// Packages holds, by node, the most that it may install.
	Packages map[string][]protocol.Package
	Pace
}

// MarkNodes sets labels and taints, and lifts Slipway's cordon.
type MarkNodes struct {
	Nodes []string
	Marks kubeobj.Marks
}

// UncordonNodes lifts the cordons that an interrupted apply left.
type UncordonNodes struct {
	Nodes []string
}

// DeleteStaleNodes deletes a backup's Nodes whose machines are gone.
type DeleteStaleNodes struct {
	// Spare lists the nodes whose machines other steps make.
	Spare []string
}

// TidySecrets leaves each pool the Secret of its Revision, and removes all others.
type TidySecrets struct{}

// TidyBootStore leaves each pool what its new nodes need, and removes all else.
type TidyBootStore struct {
	// KeysOnly is as in Goal.
	KeysOnly bool
}

// RecordSpec notes in the state that the spec is applied.
type RecordSpec struct{}

// LeaveOrders lets nodes that are away catch up by themselves when they return.
type LeaveOrders struct {
	Revision string
	Nodes    []string
	Limit    protocol.Limit
}

func (DeployStack) kind() string        { return "deploy-stack" }
func (DestroyMachines) kind() string    { return "destroy-machines" }
func (CreateControlPlane) kind() string { return "create-control-plane" }
func (EnrolAgain) kind() string         { return "enrol-again" }
func (ReachWorkers) kind() string       { return "reach-workers" }
func (CatchUpKeys) kind() string        { return "catch-up-keys" }
func (KeepBackups) kind() string        { return "keep-backups" }
func (TakeSnapshot) kind() string       { return "take-snapshot" }
func (GrantAccess) kind() string        { return "grant-access" }
func (ApplyObjects) kind() string       { return "apply-objects" }
func (ApplyCoreAddons) kind() string    { return "apply-core-addons" }
func (WriteAWSAuth) kind() string       { return "write-aws-auth" }
func (ChangeNodes) kind() string        { return "change-nodes" }
func (SealKeys) kind() string           { return "seal-keys" }
func (RewriteSecrets) kind() string     { return "rewrite-secrets" }
func (RestartClients) kind() string     { return "restart-clients" }
func (RenewTokens) kind() string        { return "renew-tokens" }
func (PublishTokenKeys) kind() string   { return "publish-token-keys" }
func (ForgetCA) kind() string           { return "forget-ca" }
func (RecordKeys) kind() string         { return "record-keys" }
func (AddNodes) kind() string           { return "add-nodes" }
func (LaunchNodes) kind() string        { return "launch-nodes" }
func (ReplaceNodes) kind() string       { return "replace-nodes" }
func (RemoveNodes) kind() string        { return "remove-nodes" }
func (RebootNodes) kind() string        { return "reboot-nodes" }
func (UpdateNodes) kind() string        { return "update-nodes" }
func (MarkNodes) kind() string          { return "mark-nodes" }
func (UncordonNodes) kind() string      { return "uncordon-nodes" }
func (DeleteStaleNodes) kind() string   { return "delete-stale-nodes" }
func (TidySecrets) kind() string        { return "tidy-secrets" }
func (TidyBootStore) kind() string      { return "tidy-boot-store" }
func (RecordSpec) kind() string         { return "record-spec" }
func (LeaveOrders) kind() string        { return "leave-orders" }
func (RestoreAgents) kind() string      { return "restore-agents" }
