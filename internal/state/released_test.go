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
		released.KeepsAll(t, files.Read(t, "state/local/keys.json"), storedKeys{Format: Format, Files: keys})
	})
}
