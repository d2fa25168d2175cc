package agent

import (
	"testing"

	"slipway/internal/node/protocol"
	"slipway/test/released"
)

func TestReleasedIdentitiesAndHomeOpenWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		for name, target := range map[string]any{
			"node/identity.json":     &protocol.Identity{},
			"node/identity-ec2.json": &protocol.Identity{},
			"node/home.json":         &bootConfig{},
		} {
			if _, err := readJSON(files.Path(name), target); err != nil {
				t.Fatal(err)
			}
			released.KeepsAll(t, files.Read(t, name), target)
		}
	})
}
