package state

import (
	"bytes"
	"encoding/json"
	"testing"

	"slipway/internal/config/spec"
	"slipway/test/released"
)

func TestReleasedStateOpensWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		for _, provider := range []string{"local", "aws"} {
			record, err := Store{newDirectory(files.Path("state/" + provider))}.Load()
			if err != nil {
				t.Fatal(err)
			}
			record.Format = 1
			released.KeepsAll(t, files.Read(t, "state/"+provider+"/state.json"), record)
			applied := json.NewDecoder(bytes.NewReader(record.Spec))
			applied.DisallowUnknownFields()
			if err := applied.Decode(&spec.ClusterSpec{}); err != nil {
				t.Errorf("the stored spec on %s: %v", provider, err)
			}
		}
	})
}

func TestReleasedKeysOpenWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		keys, err := Store{newDirectory(files.Path("state/local"))}.Keys()
		if err != nil {
			t.Fatal(err)
		}
		released.KeepsAll(t, files.Read(t, "state/local/keys.json"), storedKeys{Format: plainFormat, Files: keys})
	})
}

func TestReleasedEncryptedKeysOpen(t *testing.T) {
	released.EachWith(t, "state/sealed", func(t *testing.T, files released.Files) {
		t.Setenv("SLIPWAY_AGE_KEY_FILE", files.Path("state/sealed/age.txt"))
		opened, err := Store{newDirectory(files.Path("state/sealed"))}.Keys()
		plain, _ := Store{newDirectory(files.Path("state/local"))}.Keys()
		if err != nil || len(plain) == 0 {
			t.Fatal(err)
		}
		for name, key := range plain {
			if !bytes.Equal(opened[name], key) {
				t.Errorf("%s differs", name)
			}
		}
	})
}

func TestReleasedHistoryOpensWhole(t *testing.T) {
	released.EachWith(t, "state/local/history.json", func(t *testing.T, files released.Files) {
		history, err := Store{newDirectory(files.Path("state/local"))}.History()
		if err != nil {
			t.Fatal(err)
		}
		released.KeepsAll(t, files.Read(t, "state/local/history.json"), history)
	})
}

func TestReleasedRollGoesOn(t *testing.T) {
	released.EachWith(t, "state/interrupted", func(t *testing.T, files released.Files) {
		record, err := Store{newDirectory(files.Path("state/interrupted"))}.Load()
		if err != nil {
			t.Fatal(err)
		}
		record.Format = 1
		released.KeepsAll(t, files.Read(t, "state/interrupted/state.json"), struct {
			*Record
			Roll any `json:"roll"`
		}{record, struct {
			*Roll
			Command string `json:"command"`
		}{record.Operation.Roll, record.Operation.Command}})
	})
}
