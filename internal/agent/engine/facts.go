package engine

import (
	"context"
	"maps"

	"slipway/internal/node/revision"
)

// Facts finds how the node departs from its Revision.
func (e *Engine) Facts(ctx context.Context, ledger *Ledger) (revision.Facts, error) {
	facts := revision.Facts{Joined: ledger.Joined, Edited: e.edits(ledger.Current), Stale: ledger.Stale,
		Sysctls: map[string]string{}, HooksRun: map[string][]string{}}
	for _, unit := range ledger.Current.Units {
		status, err := e.Services.Status(ctx, unit.Name)
		if err != nil {
			return facts, err
		}
		if (unit.State == revision.On && (status.Disabled || !status.Well)) || (unit.State == revision.Off && (status.Enabled || status.Active)) {
			facts.Drifted = append(facts.Drifted, unit.Name)
		}
	}
	for key, declared := range ledger.Current.Sysctls {
		if live, _ := e.Host.Sysctl(key); live != declared {
			facts.Sysctls[key] = live
		}
	}
	for _, path := range []string{onceMarksPath, bootMarksPath} {
		marks, err := e.loadMarks(path)
		if err != nil {
			return facts, err
		}
		maps.Copy(facts.HooksRun, marks.Digests)
	}
	return facts, nil
}
