package plan

import (
	"errors"
	"fmt"
	"slices"

	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/config/compile"
	"slipway/internal/effect"
	"slipway/internal/node/keyring"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/systemd"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

// Rotation is one stage: from the state's Ring of a kind to another.
type Rotation struct {
	Kind keyring.Kind
	To   keyring.Ring
	Back bool
}

// IsLast reports whether the stage ends with one key.
func (r Rotation) IsLast() bool { return !r.To.IsRotating() }

// switchesKeys is true of the stage in which another key comes into use.
func (r Rotation) switchesKeys() bool { return !r.IsLast() && (r.To.Previous != nil || r.Back) }

func (r Rotation) String() string {
	switch {
	case r.Back && r.IsLast():
		return "The way back ends: the new key is no longer trusted."
	case r.Back:
		return "On the way back, the old key comes into use again; both stay trusted."
	case r.IsLast():
		return "Stage 3 of 3: the old key is no longer trusted."
	case r.switchesKeys():
		return "Stage 2 of 3: the new key comes into use; both stay trusted."
	default:
		return "Stage 1 of 3: a new key is trusted beside the old."
	}
}

// RefuseRotation says why a cluster with that state cannot rotate a kind, if it cannot.
func RefuseRotation(kind keyring.Kind, back bool, record state.Record, traits live.Traits) error {
	switch {
	case kind == keyring.Login && !traits.BootStore:
		return errors.New("only on aws and eks has a cluster an SSH key of its own")
	case kind != keyring.Login && traits.Hosted:
		return errors.New("AWS holds the keys of EKS's control plane; only ssh can be rotated")
	case record.HasReached(state.MakingMachines) || !record.Founded:
		return errors.New("the last apply or restore did not finish; run it again first")
	case kind == keyring.Encryption && !record.Keyring.Has(kind):
		return errors.New("this cluster's Secrets are under no key of Slipway's; turn on security.encryptSecrets, or rotate the keys of your own config in the spec")
	case back && !record.Keyring[kind].IsRotating():
		return fmt.Errorf("no stage of a rotation of %s is through, so there is none to undo; slipway apply takes back one that was interrupted", kind)
	default:
		return nil
	}
}

// MakeRotation returns the steps of one stage. applied and target are the last apply's pools, with the keys before and after.
func MakeRotation(applied, target *config.Target, seen *live.Cluster, rotation Rotation) (*Plan, error) {
	p := newPlanner(state.Rotation, "rotate "+string(rotation.Kind), target, seen)
	p.Rotation, p.applied, p.stage = &rotation, applied, Main
	for _, n := range seen.Nodes {
		p.Nodes = append(p.Nodes, Node{Node: n, Stays: true, Wanted: n.Machine})
	}
	if err := p.refuse(); err != nil {
		return nil, err
	}
	// Tokens are renewed once no member signs with the other key any more, and before any refuses it.
	renewed := applied
	if ring := applied.Keyring[rotation.Kind]; rotation.Kind == keyring.ServiceAccount && rotation.IsLast() {
		ring.Retired = rotation.To.Retired
		renewed = applied.WithKeys(applied.Keyring.With(rotation.Kind, ring))
	}
	p.planCompletion(applied, renewed)
	if renewed != applied {
		p.planTokens(applied, renewed)
	}
	if rotation.Kind == keyring.ServiceAccount && seen.PublishesTokenKeys {
		p.configure("AWS", PublishTokenKeys{}, effect.Effect{Op: diff.Tilde, What: "the keys that verify tokens", Note: "are published"})
	}
	if rotation.Kind == keyring.Encryption && rotation.IsLast() {
		p.planRewrite("is stored under " + rotation.To.Current.ID)
	}
	for i := range target.Pools {
		p.planChanges(&target.Pools[i])
		p.planGroup(&target.Pools[i], &renewed.Pools[i])
	}
	p.planWorkloads()
	p.stage = CleanUp
	line := effect.Effect{Op: diff.Tilde, What: "the " + string(rotation.Kind) + " keys", Note: "are noted"}
	if rotation.IsLast() {
		line.Note, line.OneWay = "all but "+rotation.To.Current.ID+" are deleted", true
	}
	p.configure("state", RecordKeys{Kind: rotation.Kind, Seal: p.seal()}, line)
	p.planTidy()
	return p.finish()
}

func (p *planner) refuseRotationNodes() error {
	applied := p.applied
	if applied == nil {
		return nil
	}
	for _, n := range p.Nodes {
		pool := applied.Pool(n.Pool)
		switch {
		case p.isOnItsWay(n):
		case n.IsSilent() && (n.IsControlPlane() || p.Rotation.Kind == keyring.Login):
			return fmt.Errorf("%s is unreachable: %w; bring it back, or replace it with slipway node replace --force", n.Name, n.Cause)
		case n.IsSilent() && p.Rotation.Kind != keyring.Encryption:
			p.warn("%s is unreachable; once it is back, slipway apply gives it the new keys", n.Name)
		case n.IsSilent():
		case pool == nil || !n.IsJoined() || n.Seen.NeedsTakeover() || n.Seen.Revision.WithKeys(nil).ID != pool.Revision.WithKeys(nil).ID:
			return fmt.Errorf("%s is not as this Slipway's last apply would leave it; run slipway apply first", n.Name)
		case p.lockedOut(n.Seen, applied.Keyring) != "":
			return fmt.Errorf("the certificate of %s %s; run slipway apply first", n.Name, p.lockedOut(n.Seen, applied.Keyring))
		}
	}
	return nil
}

// planCompletion brings the nodes that are at neither stage to the one before: those that were away, or were
// launched meanwhile, or went the other way in a run that was interrupted.
func (p *planner) planCompletion(applied, renewed *config.Target) {
	for i := range applied.Pools {
		pool := &applied.Pools[i]
		known := []string{pool.Revision.ID, renewed.Pools[i].Revision.ID, p.target.Pools[i].Revision.ID}
		isBehind := func(n Node) bool {
			return !slices.Contains(known, n.Seen.Revision.ID) || p.rotationUpkeep(n.Seen) != nil
		}
		p.planCommit(pool, pool.Revision, p.changing(pool.Name, isBehind))
		if slices.ContainsFunc(p.members(pool.Name), p.isOnItsWay) {
			p.planNewcomers(pool)
		}
	}
}

// rotationUpkeep is for a node that went back to the stage before while the control plane still signed with the other CA.
func (p *planner) rotationUpkeep(seen protocol.Observation) []effect.Effect {
	if r := p.Rotation; r.Kind != keyring.CA || !r.IsLast() || r.To.Current.IsIssuer(seen.KubeletIssuer) {
		return nil
	}
	return []effect.Effect{{Op: diff.Tilde, What: "kubelet's certificate", Note: "is issued anew"}}
}

func (p *planner) planGroup(pool, before *compile.Pool) {
	if p.seen.IsGrouped(pool.Name) && before.Revision.ID != pool.Revision.ID {
		p.planNewcomers(pool)
	}
}

// planNewcomers sets what a group's new nodes get, and changes those that it has launched since the plan.
func (p *planner) planNewcomers(pool *compile.Pool) {
	work := LaunchNodes{Pool: pool.Name, Goal: p.goal(pool.Revision), Unjoined: Names(p.members(pool.Name, p.isOnItsWay)), Pace: p.paceOf(pool.Name)}
	if r := p.Rotation; r.Kind == keyring.CA || (r.Kind == keyring.ServiceAccount && r.IsLast()) {
		work.CatchUp.Restarts = []string{systemd.KubeletUnit}
	}
	step := Step{Action: Configure, Subject: "new nodes of " + pool.Name, Changes: append(p.storing(pool.Revision),
		effect.Effect{Op: diff.Tilde, What: "what new nodes get", Note: p.nameOf(pool.Revision)},
		effect.Effect{Op: diff.Tilde, What: "nodes launched before this step", Note: "change in place, in batches"})}
	step.allow(work.CatchUp)
	p.add(step, work)
}

// planWorkloads is for what holds the CA outside the nodes' own files.
func (p *planner) planWorkloads() {
	switch r := p.Rotation; {
	case r.Kind == keyring.CA && r.IsLast():
		p.configure("other API servers", ForgetCA{}, effect.Effect{Op: diff.Tilde, What: "ConfigMap kube-system/" + AuthenticationConfigMap})
	case r.Kind == keyring.CA && !r.switchesKeys():
		p.planClients()
	}
}

func (p *planner) planTokens(applied, renewed *config.Target) {
	for i := range renewed.Pools {
		pool, goal := &renewed.Pools[i], p.target.Pools[i].Revision
		p.planCommit(pool, pool.Revision, p.changing(pool.Name, func(n Node) bool { return n.Seen.Revision.ID != goal.ID }))
		p.planGroup(pool, &applied.Pools[i])
	}
	lines := []effect.Effect{{Op: diff.Tilde, What: "pods' tokens", Note: "programs get a minute to read them again"}}
	for _, secret := range p.seen.Tokens {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: kubeobj.Describe(secret.Reference()),
			Note: "gets a new token; give that to whoever has a copy"})
	}
	p.configure("tokens", RenewTokens{Secrets: p.seen.Tokens}, lines...)
}

// AuthenticationConfigMap tells aggregated API servers which CAs to trust. The API server only ever adds to it.
const AuthenticationConfigMap = "extension-apiserver-authentication"

func (p *planner) planClients() {
	step := Step{Action: Configure, Subject: "workloads that call the API", Disruption: Restart, Reason: "they read the CA only as they start"}
	work := RestartClients{CA: *p.Rotation.To.Next, Nodes: len(p.seen.NodeObjects)}
	for _, client := range p.seen.Clients {
		line := effect.Effect{Op: diff.Tilde, What: kubeobj.Describe(client.Reference()), Note: "restarts"}
		if client.Rolls {
			work.Workloads = append(work.Workloads, client.Object)
		} else {
			line.Note = "is yours to restart, after this stage and before the next"
		}
		step.Changes = append(step.Changes, line)
	}
	p.add(step, work)
	p.warn("every kubeconfig must be made anew between this stage and the next; --one-stage stops there")
}
