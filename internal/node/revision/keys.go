package revision

import (
	"path"
	"slices"
	"strings"

	"slipway/internal/node/keyring"
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
	"slipway/internal/node/versions"
)

// The files that a Keyring adds to kubeadm's layout. The agent gives the first two their flags.
const (
	// SignerPath holds the one CA that signs, since the controller manager takes no bundle for that.
	SignerPath = paths.PKIDir + "/ca-signer.crt"
	// EncryptionPath is Slipway's own EncryptionConfiguration.
	EncryptionPath = paths.PKIDir + "/slipway-encryption.yaml"
	// tokenMarkPath restarts kubelet, which then gives every pod a new token.
	tokenMarkPath = paths.ConfigDir + "/retired-token-key"
)

// WithKeys returns the Revision with the files of a Keyring, in place of those of any other.
func (r *Revision) WithKeys(keys keyring.Keyring) *Revision {
	next := *r
	next.Files = slices.DeleteFunc(slices.Clone(r.Files), func(f File) bool { return f.Holds != "" || f.Generated })
	next.Keys, next.LoginKeys = nil, nil
	if r.IsControlPlane() {
		next.Keys = keys.Without(keyring.Login)
	}
	if keys.Has(keyring.CA) {
		next.addAuthorities(keys[keyring.CA])
	}
	if keys.Has(keyring.ServiceAccount) {
		next.addTokenKeys(keys[keyring.ServiceAccount])
	}
	if keys.Has(keyring.Encryption) && r.IsControlPlane() {
		next.addEncryption(keys[keyring.Encryption])
	}
	for line := range strings.Lines(string(keys[keyring.Login].Bundle(keyring.LoginPublicKey))) {
		next.LoginKeys = append(next.LoginKeys, strings.TrimSpace(line))
	}
	if r.ReaderKey != "" {
		next.RotatedReaderKey = string(keys[keyring.Login].Current.Public[keyring.ReaderKey])
	}
	next.Seal()
	return &next
}

func (r *Revision) addBundle(ring keyring.Ring, name string, readers ...string) {
	r.Files = append(r.Files, File{Path: path.Join(paths.PKIDir, name), Content: ring.Bundle(name), Mode: 0o644, Restart: readers,
		Holds: "trusts " + strings.Join(ring.IDs(), " and ")})
}

// addPrivate leaves the content to the node, so that no payload has it.
func (r *Revision) addPrivate(kind keyring.Kind, ring keyring.Ring, name string, readers ...string) {
	entry := kind.Entry(ring.Current.ID, name)
	r.Files = append(r.Files, File{Path: path.Join(paths.PKIDir, name), Mode: 0o600, Restart: readers, Secret: true, Stamp: entry, Entry: entry,
		Holds: "signs with " + ring.Current.ID})
}

func (r *Revision) addAuthorities(ring keyring.Ring) {
	readers := []string{systemd.KubeletUnit}
	for _, component := range r.Components {
		if component.Name != versions.Etcd {
			readers = append(readers, component.Name)
		}
	}
	r.addBundle(ring, "ca.crt", readers...)
	if !r.IsControlPlane() {
		return
	}
	r.addBundle(ring, "etcd/ca.crt", versions.Etcd)
	r.addBundle(ring, "front-proxy-ca.crt", versions.APIServer, versions.ControllerManager)
	r.Files = append(r.Files, File{Path: SignerPath, Content: ring.Current.Public["ca.crt"], Mode: 0o644, Restart: []string{versions.ControllerManager},
		Holds: "signs with " + ring.Current.ID})
	_, private := keyring.CA.Files()
	for _, name := range private {
		r.addPrivate(keyring.CA, ring, name)
	}
}

func (r *Revision) addTokenKeys(ring keyring.Ring) {
	if id := ring.Retired; id != "" {
		r.Files = append(r.Files, File{Path: tokenMarkPath, Content: []byte(id + "\n"), Mode: 0o644, Restart: []string{systemd.KubeletUnit},
			Holds: "pods keep no token of " + id})
	}
	if r.IsControlPlane() {
		r.addBundle(ring, "sa.pub", versions.APIServer)
		r.addPrivate(keyring.ServiceAccount, ring, "sa.key", versions.APIServer, versions.ControllerManager)
	}
}

func (r *Revision) addEncryption(ring keyring.Ring) {
	holds := "encrypts with " + strings.Join(ring.IDs(), ", and reads ")
	if ring.Plain {
		holds = "only reads " + strings.Join(ring.IDs(), " and ")
	}
	r.Files = append(r.Files, File{Path: EncryptionPath, Mode: 0o600, Restart: []string{versions.APIServer}, Secret: true,
		Stamp: Hash(ring), Holds: holds})
}
