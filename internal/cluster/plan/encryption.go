package plan

import (
	"slices"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/effect"
	"slipway/internal/node/encryption"
	"slipway/internal/node/keyring"
	"slipway/internal/node/revision"
	"slipway/internal/seal"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

// SealOf returns what a spec's keys are encrypted to.
func SealOf(s *spec.ClusterSpec) seal.To {
	if keys := s.Security.StateKeys; keys != nil {
		return seal.To{Recipients: keys.Recipients, KMSKey: keys.KMSKey}
	}
	return seal.To{}
}

func (p *planner) planSeal() {
	to := SealOf(p.target.Spec)
	if to.String() == p.seen.Record.Seal.String() {
		return
	}
	line := effect.Effect{Op: diff.Tilde, What: "keys.json", Note: "is encrypted to " + to.String()}
	if to.IsZero() {
		line.Note = "is stored plain"
	}
	p.configure("the cluster's keys", SealKeys{To: to}, line)
}

// encrypts and onlyReads say what a member does with Slipway's own key.
func encrypts(n Node) bool {
	return n.Seen.Revision.Keys.Has(keyring.Encryption) && !onlyReads(n)
}

func onlyReads(n Node) bool { return n.Seen.Revision.Keys[keyring.Encryption].Plain }

// switches reports whether Slipway's own encryption is being turned on or off.
func (p *planner) switches() bool {
	wanted := p.target.Keyring.Has(keyring.Encryption)
	return !p.New && slices.ContainsFunc(p.Nodes, func(n Node) bool {
		return n.IsControlPlane() && n.IsJoined() && (encrypts(n) != wanted || onlyReads(n))
	})
}

// refuseSwitch demands that every API server can be taken through the stages.
func (p *planner) refuseSwitch() error {
	// No other command takes a member through them. One that replaces a member meanwhile gives it the key only to read.
	if p.Operation.Kind != state.Apply || len(p.Nodes) == 0 {
		return nil
	}
	var problems problem.List
	for _, n := range p.Nodes {
		if p.switches() && n.IsControlPlane() && (n.IsSilent() || (n.IsJoined() && (!n.Stays || p.needsNewMachine(n)))) {
			problems.Errorf(p.target.Spec.At.Field("security"), "the encryption of Secrets cannot change while %s is unreachable, leaves or is replaced; "+
				"bring it back, or make the two changes one after the other", n.Name)
			break
		}
	}
	return problems.Err()
}

// planSwitch comes before all other changes to the control plane, so that no revert of those takes a key away.
// Every member reads with the key before any writes with it, and reads until nothing is left under it.
func (p *planner) planSwitch() {
	if !p.switches() {
		return
	}
	ring, wanted := p.target.Keyring[keyring.Encryption]
	reading := func(r keyring.Ring) keyring.Ring {
		r.Plain = true
		return r
	}
	if wanted {
		p.commitEncryption(func(n Node) bool { return !encrypts(n) && !onlyReads(n) }, func(keyring.Ring) keyring.Ring { return reading(ring) })
		p.commitEncryption(onlyReads, func(keyring.Ring) keyring.Ring { return ring })
		return
	}
	p.commitEncryption(encrypts, reading)
	p.planRewrite("is stored plain")
}

// commitEncryption changes nothing but the Ring, on top of whichever Revision each of the chosen members has.
func (p *planner) commitEncryption(choose func(Node) bool, next func(keyring.Ring) keyring.Ring) {
	pool := p.target.Pool(revision.ControlPlanePool)
	for nodes := p.changing(pool.Name, choose); len(nodes) > 0; nodes = p.changing(pool.Name, choose) {
		base := nodes[0].Seen.Revision
		keys := p.seen.Record.Keyring.With(keyring.Encryption, next(base.Keys[keyring.Encryption]))
		p.planCommit(pool, base.WithKeys(keys), slices.DeleteFunc(nodes, func(n Node) bool { return n.Seen.Revision.ID != base.ID }))
	}
}

// planLastRewrite follows the removal of old payloads, which are Secrets too.
func (p *planner) planLastRewrite() {
	pool := p.target.Pool(revision.ControlPlanePool)
	if pool == nil {
		return
	}
	source, _ := encryption.SourceOf(pool.Revision) // It was compiled from the same form.
	isDue := p.switches() || p.seen.Record.HasReached(state.Rewriting) || (p.restore != nil && p.restore.IsPlain && p.target.Keyring.Has(keyring.Encryption))
	if isDue && source.Path != "" {
		p.planRewrite("is stored encrypted")
	}
}

func (p *planner) planRewrite(how string) {
	p.configure("stored Secrets", RewriteSecrets{}, effect.Effect{Op: diff.Tilde, What: "every Secret", Note: how},
		effect.Effect{Op: diff.Minus, What: "etcd's older versions", Note: "each member in turn pauses to rewrite its file"})
}

// refuseEncryption refuses a config under which stored objects could not be read.
func (p *planner) refuseEncryption() error {
	if unchecked := p.seen.EncryptionUnchecked; unchecked != nil {
		p.warn("the encryption config changes, and whether it drops a key that is in use was not fully checked: %v; "+
			"keep every key until all objects are rewritten", unchecked)
	}
	var problems problem.List
	for _, refusal := range p.seen.EncryptionRefusals {
		problems.Errorf(encryptionPlace(&p.target.Spec.ControlPlane.APIServer), "%s", refusal)
	}
	return problems.Err()
}

func encryptionPlace(apiServer *spec.Component) problem.Place {
	for _, file := range apiServer.Files {
		if file.Flag == encryption.Flag {
			return file.At
		}
	}
	if apiServer.Args[encryption.Flag] != nil {
		return apiServer.At.Field("args").Field(encryption.Flag)
	}
	return apiServer.At
}
