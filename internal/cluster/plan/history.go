package plan

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"slipway/internal/effect"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

// AppliesSpec reports whether the target counts as applied once the plan has run.
func (p *Plan) AppliesSpec() bool {
	return p.Operation.Kind == state.Apply || p.Operation.Kind == state.Restore
}

// Brief says in one line what the plan does.
func (p *Plan) Brief() string {
	const mostNamed = 3
	switch {
	case p.IsEmpty():
		return "no changes"
	case p.Rotation != nil:
		return strings.TrimSuffix(p.Rotation.String(), ".")
	case p.New || p.Operation.Kind == state.NodeCommand:
		return Count(p.nodesThat(Add, Change, Recreate), "node")
	}
	var named []string
	for _, step := range p.Steps {
		for _, line := range step.Changes {
			what := string(line.Op) + " " + line.What
			// Storing Revisions and backups only follows from the rest.
			if step.Stage != CleanUp && step.Stage != Safeguard && line.Kind != effect.Revision && !slices.Contains(named, what) {
				named = append(named, what)
			}
		}
	}
	if more := len(named) - mostNamed; more > 0 {
		named = append(named[:mostNamed], fmt.Sprintf("and %d more", more))
	}
	if named == nil {
		return Count(len(p.Steps), "step")
	}
	return strings.Join(named, ", ")
}

// ForHistory leaves the diffs out: that of a hand edit shows whatever somebody pasted into the file.
func (s Step) ForHistory() state.Step {
	const mostLines = 100
	recorded := state.Step{Subject: s.heading(), Cost: s.cost(), Nodes: s.Nodes}
	for _, line := range s.Changes[:min(len(s.Changes), mostLines)] {
		line.Diff = nil
		recorded.Changes = append(recorded.Changes, line)
	}
	if more := len(s.Changes) - mostLines; more > 0 {
		recorded.Changes = append(recorded.Changes, effect.Effect{Op: diff.Tilde, What: fmt.Sprintf("and %d more", more)})
	}
	return recorded
}

// Lasting names the step's one-way changes that an earlier spec would not undo.
// A drained pod is no part of any spec, and a node that was added goes again with all that ran on it.
func (s Step) Lasting() (lasting []string) {
	if _, waits := s.Work.(LeaveOrders); waits || s.Action == Add {
		return nil
	}
	for _, line := range s.Changes {
		if line.OneWay && line.Kind != effect.Pod {
			lasting = append(lasting, strings.TrimSpace(fmt.Sprintf("%s: %s %s %s", s.name(), line.Op, line.What, line.Note)))
		}
	}
	return lasting
}

// WriteRecorded prints the steps of a history's entry.
func WriteRecorded(w io.Writer, steps []state.Step, paint Paint) {
	for _, step := range steps {
		cost := step.Cost
		if step.Result != "" {
			cost += "; " + string(step.Result)
		}
		fmt.Fprintln(w, paint("", columns(step.Subject, cost)))
		for _, line := range step.Changes {
			writeLine(line, w, paint)
		}
	}
}
