package engine

import (
	"testing"

	"slipway/test/released"
)

func TestReleasedRecordsOpenWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		for _, record := range []struct {
			fixture, path string
			open          func(*Engine) (any, error)
		}{
			{"node/ledger.json", "/var/lib/slipway/ledger.json", func(e *Engine) (any, error) { return e.Ledger() }},
			{"node/hooks.json", "/var/lib/slipway/hooks.json", func(e *Engine) (any, error) { return e.loadMarks(onceMarksPath) }},
			{"node/journal.json", "/var/lib/slipway/journal.json", func(e *Engine) (any, error) {
				_, j, err := e.openJournal()
				return j, err
			}},
		} {
			root, stored := Root(t.TempDir()), files.Read(t, record.fixture)
			if err := root.Write(record.path, root.Own(stored, 0o600)); err != nil {
				t.Fatal(err)
			}
			opened, err := record.open(&Engine{Disk: root})
			if err != nil {
				t.Fatal(err)
			}
			released.KeepsAll(t, stored, opened)
		}
	})
}
