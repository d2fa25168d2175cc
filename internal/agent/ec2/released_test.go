package ec2

import (
	"testing"

	"slipway/internal/agent/records"
	"slipway/test/released"
)

func TestReleasedBootConfigsOpenWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		root, stored := records.Root(t.TempDir()), files.Read(t, "node/home.json")
		if err := root.WriteFile("/var/lib/slipway/home.json", stored, 0o600); err != nil {
			t.Fatal(err)
		}
		instance, err := Open(root)
		if err != nil {
			t.Fatal(err)
		}
		released.KeepsAll(t, stored, instance.config)
	})
}
