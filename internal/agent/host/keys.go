package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"slipway/internal/node/keyring"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
	"slipway/internal/sys/atomicfile"
)

// entriesPath holds the private keys that Revisions name. They come from the CLI on the machine, never through the API.
const entriesPath = paths.DataDir + "/keys.json"

// KeepEntries replaces them.
func KeepEntries(entries pki.Keys) error {
	data, _ := json.Marshal(entries) // Plain data.
	return atomicfile.Write(entriesPath, data, 0o600)
}

func readEntries() (entries pki.Keys, err error) {
	data, err := os.ReadFile(entriesPath)
	if err == nil {
		err = json.Unmarshal(data, &entries)
	}
	return entries, err
}

func readEntry(name string) ([]byte, error) {
	entries, err := readEntries()
	if entries[name] == nil {
		return nil, errors.Join(fmt.Errorf("the node does not have %s; apply again to send it", name), err)
	}
	return entries[name], nil
}

// addPrivateKeys fills in the files that a payload leaves empty.
func addPrivateKeys(r *revision.Revision) (err error) {
	for i, file := range r.Files {
		switch {
		case file.Content != nil:
		case file.Entry != "":
			r.Files[i].Content, err = readEntry(file.Entry)
		case file.Path == revision.EncryptionPath:
			r.Files[i].Content, err = r.Keys[keyring.Encryption].EncryptionConfig(readEntry)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// KeysForBackup returns all that it takes to restore the cluster as it is under a Revision.
func KeysForBackup(r *revision.Revision) (pki.Keys, error) {
	keys, err := PKI.Keys()
	if err != nil || r.Keys == nil {
		return keys, err
	}
	entries, err := readEntries()
	if err != nil {
		return nil, err
	}
	maps.Copy(keys, entries)
	return keys.Under(r.Keys)
}

// withKeyFlags points a component at the files that only a Keyring brings.
func withKeyFlags(command []string, r *revision.Revision, component string) []string {
	const signer, encryption = "--cluster-signing-cert-file=", "--encryption-provider-config="
	// A signer of the user's own stays.
	if i := slices.Index(command, signer+PKI.Path("ca.crt")); i >= 0 && r.Keys.Has(keyring.CA) {
		command[i] = signer + revision.SignerPath
	}
	if component != versions.APIServer || !r.Keys.Has(keyring.Encryption) {
		return command
	}
	return append(slices.DeleteFunc(command, func(arg string) bool { return strings.HasPrefix(arg, encryption) }), encryption+revision.EncryptionPath)
}
