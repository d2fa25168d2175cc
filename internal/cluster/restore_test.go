package cluster

import (
	"testing"

	"slipway/internal/backup"
	"slipway/internal/cluster/catalog"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/node/versions"
)

// A node of 0.2 noted them, and one of 0.1 did not.
func TestAReleasedNodesBackupRestoresWithTheClustersDefaults(t *testing.T) {
	input, _ := compiletest.Load(t, "provider: {local: {}}\n")
	for _, noted := range []versions.Defaults{0, versions.NodeReserves} {
		r := PlannedRestore{From: &catalog.Found{Backup: &backup.Backup{Contents: backup.Contents{Cluster: "dev", UID: "1", Defaults: noted}}}}
		if record, err := r.laterRecord(nil, &input.Cluster); err != nil || record.Defaults != noted || record.UID != "1" {
			t.Errorf("got %+v, want the defaults %d: %v", record, noted, err)
		}
	}
}
