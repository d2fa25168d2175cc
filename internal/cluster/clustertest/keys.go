package clustertest

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"k8s.io/client-go/util/cert"

	"slipway/internal/cluster/plan"
	"slipway/internal/node/encryption"
	"slipway/internal/node/keyring"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/pki"
	"slipway/internal/seal"
	"slipway/internal/state"
)

// What follows from keys: who can talk to whom, and who can read what etcd holds.

// credentials are a machine's.
type credentials struct {
	// entries are the private keys that the CLI has sent.
	entries pki.Keys
	// enrolledWith is the CA bundle of its enrolment, and issuer the key id of the CA behind its certificates.
	enrolledWith, issuer []byte
	// tokensOf lists the keys that may have signed its pods' tokens.
	tokensOf []string
}

func ringOf(r *revision.Revision, kind keyring.Kind) keyring.Ring {
	if r.Keys.Has(kind) {
		return r.Keys[kind]
	}
	return keyring.Ring{Current: keyring.Key{ID: keyring.First}}
}

// authorities returns the key ids of the CAs that a machine trusts. The first signs.
func (m *machine) authorities() (ids [][]byte) {
	bundle := m.enrolledWith
	if file, isRotated := m.current.File(paths.PKIDir + "/ca.crt"); isRotated {
		bundle = file.Content
	}
	return keyIDs(string(bundle))
}

// parsedBundles spares each step of a simulation the parsing.
var parsedBundles sync.Map

func keyIDs(bundle string) (ids [][]byte) {
	if known, isKnown := parsedBundles.Load(bundle); isKnown {
		return known.([][]byte)
	}
	authorities, _ := cert.ParseCertsPEM([]byte(bundle)) // EKS has none.
	for _, ca := range authorities {
		ids = append(ids, ca.SubjectKeyId)
	}
	parsedBundles.Store(bundle, ids)
	return ids
}

func (m *machine) trusts(issuer []byte) bool {
	return slices.ContainsFunc(m.authorities(), func(id []byte) bool { return bytes.Equal(id, issuer) })
}

// apiServers lists the members that answer, the one that a node reaches last.
func (w *World) apiServers() []*machine {
	return slices.DeleteFunc(w.sortedMachines(), func(m *machine) bool { return !w.votes(m) })
}

// encryptsWith names the key under which a member writes Secrets; "" for none.
func (m *machine) encryptsWith() string {
	if ring := m.current.Keys[keyring.Encryption]; !ring.Plain {
		return ring.Current.ID
	}
	return ""
}

// lacksKey is what keeps an agent from taking a Revision.
func (m *machine) lacksKey(r *revision.Revision) error {
	for _, file := range r.Files {
		entries := []string{file.Entry}
		if file.Path == revision.EncryptionPath {
			for _, id := range r.Keys[keyring.Encryption].IDs() {
				entries = append(entries, keyring.Encryption.Entry(id, keyring.EncryptionKey))
			}
		}
		if i := slices.IndexFunc(entries, func(entry string) bool { return entry != "" && m.entries[entry] == nil }); i >= 0 {
			return fmt.Errorf("the node does not have %s", entries[i])
		}
	}
	return nil
}

// takeKeys is what a machine does once its Revision has changed from old. The member that answers is the last to change.
func (w *World) takeKeys(m *machine, old *revision.Revision, facts revision.Facts) {
	servers := w.apiServers()
	if w.hosted || len(servers) == 0 {
		return
	}
	last := servers[len(servers)-1]
	switch signer := m.authorities()[0]; {
	case m.isControlPlane():
		m.issuer = signer
	case !bytes.Equal(m.issuer, signer) && last.trusts(m.issuer):
		m.issuer = last.authorities()[0]
	}
	// kubelet may renew a token at any time.
	if signer := ringOf(m.current, keyring.ServiceAccount).Current.ID; m.isControlPlane() {
		for _, other := range w.machines {
			other.tokensOf = append(slices.Clip(other.tokensOf), signer)
		}
	}
	if !facts.Joined || slices.Contains(revision.Diff(old, m.current, facts).Restart, systemd.KubeletUnit) {
		m.tokensOf = nil
		for _, server := range servers {
			m.tokensOf = append(m.tokensOf, ringOf(server.current, keyring.ServiceAccount).Current.ID)
		}
	}
	if m.isControlPlane() {
		w.secretsUnder = append(slices.Clip(w.secretsUnder), m.encryptsWith()) // Somebody writes a Secret at any time.
	}
	w.demandTrust(servers)
}

// demandTrust holds for every node that has not been away.
func (w *World) demandTrust(servers []*machine) {
	if w.command != nil && w.command.isRestore() {
		return
	}
	for _, server := range servers {
		for _, m := range w.sortedMachines() {
			if !m.facts.Joined || m.wasAway {
				continue
			}
			if !server.trusts(m.issuer) || !m.trusts(server.issuer) {
				w.violate("%s and %s do not trust each other", server.Name, m.Name)
			}
			if trusted := ringOf(server.current, keyring.ServiceAccount).IDs(); slices.ContainsFunc(m.tokensOf, func(key string) bool { return !slices.Contains(trusted, key) }) {
				w.violate("%s refuses the tokens of pods on %s", server.Name, m.Name)
			}
		}
		for _, key := range w.secretsUnder {
			if key != "" && !slices.Contains(server.current.Keys[keyring.Encryption].IDs(), key) {
				w.violate("%s cannot read the Secrets that are under the key %s", server.Name, key)
			}
		}
	}
}

// rewritten notes that a Secret was stored as it is. Slipway does that to all of them, or fails.
func (w *World) rewritten() {
	w.demand(w.command.plan, "rewriting Secrets", func(step plan.Step) bool { return hasLine(step, "every Secret") })
	w.secretsUnder = nil
	for _, server := range w.apiServers() {
		w.secretsUnder = append(w.secretsUnder, server.encryptsWith())
	}
}

func (w *World) encryptionUsage(m *machine) (usage encryption.Usage) {
	nameOf := func(key string) encryption.KeyName {
		if key == "" {
			return encryption.KeyName{}
		}
		return encryption.KeyName{Provider: "secretbox:v1", Name: keyring.EncryptionName + key}
	}
	if ring, has := m.current.Keys[keyring.Encryption]; has {
		config, _ := ring.EncryptionConfig(func(entry string) ([]byte, error) { return m.entries[entry], nil })
		usage.Config, _ = encryption.Parse(config, "")
	}
	if source, _ := encryption.SourceOf(m.current); source.OfUser().Path != "" {
		return usage // The simulation knows no keys but Slipway's.
	}
	for _, key := range w.SecretsUnder() {
		usage.Stored = append(usage.Stored, encryption.Stored{Resource: "secrets", Key: nameOf(key), Count: 1})
	}
	return usage
}

// SecretsUnder lists the keys under which etcd holds Secrets; "" for none.
func (w *World) SecretsUnder() []string {
	return slices.Compact(slices.Sorted(slices.Values(w.secretsUnder)))
}

// Record returns the state.
func (w *World) Record() (record *state.Record) {
	w.do(func() { record, _ = state.ParseRecord("the state", w.record) })
	return record
}

// StoredKeys returns what keys.json has, and what that is encrypted to.
func (w *World) StoredKeys() (pki.Keys, seal.To) { return w.keys, w.sealedTo }

func (m *machine) takeEnrolment(enrolment protocol.Enrolment) error {
	certificate, err := pki.ParseCertificate(enrolment.Certificate)
	if err == nil {
		m.enrolledWith, m.issuer = enrolment.PKI[pki.ClusterCA+".crt"], certificate.AuthorityKeyId
	}
	return err
}

// admit is the join service.
func (w *World) admit(m *machine, boot protocol.Boot) {
	if servers := w.apiServers(); !w.hosted {
		last := servers[len(servers)-1]
		m.enrolledWith, m.issuer = boot.CA, last.issuer
		if !m.trusts(last.issuer) {
			w.violate("the boot record of %s does not lead to the join service", m.Pool)
		}
	}
}
