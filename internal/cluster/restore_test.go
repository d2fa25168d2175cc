package cluster

import (
	"context"
	"testing"

	"slipway/internal/backup"
	"slipway/internal/cli/progress"
	"slipway/internal/cluster/client"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/spec"
	"slipway/internal/node/versions"
	"slipway/internal/provider"
	"slipway/internal/state"
)

func TestANodesBackupRestoresWithTheClustersDefaults(t *testing.T) {
	const text = "provider: {local: {}}\n  backup: {every: 1h}\n"
	scheduled := compiletest.Compile(t, text).Pools[0].Revision.Backup
	input, _ := compiletest.Load(t, text)
	store, err := state.Locate(t.Context(), "dev", t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	// The first release's backups name none.
	for want, noted := range map[versions.Defaults]versions.Defaults{versions.NewestDefaults: scheduled.Defaults, 0: 0} {
		got := versions.Defaults(-1)
		open := func(_ context.Context, _ provider.Cluster, given *spec.Cluster) (provider.Backend, error) {
			got = given.Spec.Defaults
			return provider.Backend{}, nil
		}
		from := &backup.Backup{Contents: backup.Contents{Cluster: "dev", UID: "1", Kubernetes: "1.34.3", Defaults: noted}}
		if _, err := OpenForRestore(t.Context(), client.Options{Store: store, Provider: open, Reporter: progress.New(t.Output())}, from, &input.Cluster); err != nil || got != want {
			t.Errorf("the provider got the defaults %d, want %d: %v", got, want, err)
		}
	}
}
