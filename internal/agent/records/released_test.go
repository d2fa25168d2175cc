package records

import (
	"testing"

	"slipway/internal/node/protocol"
	"slipway/test/released"
)

func TestReleasedIdentitiesOpenWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		for _, name := range []string{"node/identity.json", "node/identity-ec2.json"} {
			identity, _, err := File[protocol.Identity](files.Path(name)).Read()
			if err != nil {
				t.Fatal(err)
			}
			released.KeepsAll(t, files.Read(t, name), identity)
		}
	})
}
