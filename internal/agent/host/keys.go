package host

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"slipway/internal/node/keyring"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
)

func (m *Machine) readEntry(name string) ([]byte, error) {
	entries, _, err := m.Root.PrivateKeys().Read()
	if entries[name] == nil {
		return nil, errors.Join(fmt.Errorf("the node does not have %s; apply again to send it", name), err)
	}
	return entries[name], nil
}

// addPrivateKeys fills in the files that a payload leaves empty.
func (m *Machine) addPrivateKeys(r *revision.Revision) (err error) {
	for i, file := range r.Files {
		switch {
		case file.Content != nil:
		case file.Entry != "":
			r.Files[i].Content, err = m.readEntry(file.Entry)
		case file.Path == revision.EncryptionPath:
			r.Files[i].Content, err = r.Keys[keyring.Encryption].EncryptionConfig(m.readEntry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// KeysForBackup returns all that it takes to restore the cluster as it is under a Revision.
func (m *Machine) KeysForBackup(r *revision.Revision) (pki.Keys, error) {
	keys, err := m.Root.PKI().Keys()
	if err != nil || r.Keys == nil {
		return keys, err
	}
	entries, found, err := m.Root.PrivateKeys().Read()
	if !found {
		return nil, cmp.Or(err, errors.New("the node lacks the private keys that its Revision names; apply again to send them"))
	}
	maps.Copy(keys, entries)
	return keys.Under(r.Keys)
}

// withKeyFlags points a component at the files that only a Keyring brings.
func withKeyFlags(command []string, r *revision.Revision, component string) []string {
	const signer, encryption = "--cluster-signing-cert-file=", "--encryption-provider-config="
	// A signer of the user's own stays.
	if i := slices.Index(command, signer+pkiPath("ca.crt")); i >= 0 && r.Keys.Has(keyring.CA) {
		command[i] = signer + revision.SignerPath
	}
	if component != versions.APIServer || !r.Keys.Has(keyring.Encryption) {
		return command
	}
	return append(slices.DeleteFunc(command, func(arg string) bool { return strings.HasPrefix(arg, encryption) }), encryption+revision.EncryptionPath)
}
