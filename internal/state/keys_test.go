package state

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/pki"
	"slipway/internal/seal"
)

func TestSealedKeysOpenOnlyWithTheirIdentity(t *testing.T) {
	store, keys := Store{newDirectory(t.TempDir())}, pki.Keys{"sa.key": []byte("private")}
	identity, _ := age.GenerateX25519Identity()
	to := seal.To{Recipients: []string{identity.Recipient().String()}}
	const lacking = "the private key of none of security.stateKeys.recipients is at hand; name its file in $SLIPWAY_AGE_KEY_FILE"
	t.Setenv(seal.KeyVariable, "")
	t.Setenv(seal.FileVariable, "")
	must(t, store.SaveKeys(keys, seal.To{}))
	problemtest.ExpectError(t, store.SaveKeys(keys, to), "cannot encrypt the cluster's keys, which stay as they were: "+lacking)
	_, err := store.Keys()
	must(t, err)

	file := filepath.Join(t.TempDir(), "key.txt")
	must(t, os.WriteFile(file, []byte("# created: today\r\n"+identity.String()+"\r\n"), 0o600))
	t.Setenv(seal.FileVariable, file)
	must(t, store.SaveKeys(keys, to))
	if stored, _ := store.read(keysFile); strings.Contains(string(stored), "sa.key") || !strings.Contains(string(stored), `"format": 2`) {
		t.Errorf("keys.json is\n%s", stored)
	}
	if opened, err := store.Keys(); err != nil || string(opened["sa.key"]) != "private" {
		t.Errorf("got %q, %v", opened, err)
	}
	t.Setenv(seal.FileVariable, "")
	_, err = store.Keys()
	problemtest.ExpectError(t, err, "cannot open the cluster's keys in "+store.child(keysFile).String()+": "+lacking)
}
