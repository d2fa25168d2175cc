package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/plan"
	"slipway/internal/config"
	"slipway/internal/node/versions"
	"slipway/internal/state"
)

// Origin is what the CLI knows of a run.
type Origin struct {
	// Command is its words, such as "apply" or "node reboot --all".
	Command string
	Commit  string
	Dirty   bool
}

// Run records one run. It is safe for concurrent use.
type Run struct {
	client *client.Client
	plan   *plan.Plan
	target *config.Target

	mu    sync.Mutex
	entry state.Entry
	// results holds one for each step of the plan.
	results []state.Result
	// history ends with the entry, once that is stored.
	history *state.History
}

// NewRun starts the entry for a plan. target may be nil.
func NewRun(c *client.Client, origin Origin, p *plan.Plan, target *config.Target) *Run {
	r := &Run{client: c, plan: p, target: target, results: slices.Repeat([]state.Result{state.NotRun}, len(p.Steps)),
		entry: state.Entry{Time: now(), User: client.Holder(), Command: origin.Command, Commit: origin.Commit, Dirty: origin.Dirty,
			Slipway: versions.Slipway(), Result: state.Interrupted, Summary: p.Brief(), Steps: []state.Step{}}}
	for _, step := range p.Steps {
		r.entry.Steps = append(r.entry.Steps, step.ForHistory())
	}
	if p.AppliesSpec() {
		r.entry.Input = target.Recorder.ID()
	}
	return r
}

// NewPlainRun is NewRun for a command that has no plan.
func NewPlainRun(c *client.Client, command, summary string) *Run {
	r := NewRun(c, Origin{Command: command}, &plan.Plan{}, nil)
	r.entry.Summary = summary
	return r
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// IsNews is false for a run that does nothing, with a spec that is recorded as applied.
func (r *Run) IsNews() bool {
	return !r.plan.IsEmpty() || (r.entry.Input != "" && r.entry.Input != r.client.Record().Input)
}

// Begin stores the entry, unless it has. It must come before any change, and after a new cluster has got its state.
func (r *Run) Begin() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.history != nil {
		return nil
	}
	history, err := r.client.Store.History()
	if err != nil {
		return err
	}
	if r.entry.Input != "" {
		r.client.Store.RememberPaths(map[string]string{r.entry.Input: r.target.Recorder.Dir})
		packed, err := r.target.Recorder.Pack()
		if err == nil {
			err = r.client.Store.SaveInput(r.entry.Input, packed)
		}
		if err != nil {
			return fmt.Errorf("cannot record the input for the history: %w", err)
		}
	}
	history.Entries, history.Holder = Entries(history.Entries).With(r.entry), r.client.Store.Holder()
	r.entry = history.Entries[len(history.Entries)-1]
	history.Entries[len(history.Entries)-1].OneWay = r.oneWay(func(int) bool { return true })
	if err := r.client.Store.SaveHistory(history); err != nil {
		return err
	}
	r.history = &history
	return nil
}

// oneWay is empty for a run with no spec: what that does, a rollback is not meant to undo.
func (r *Run) oneWay(mayHaveRun func(step int) bool) (all []string) {
	for i, step := range r.plan.Steps {
		for _, what := range step.Lasting() {
			if r.entry.Input != "" && mayHaveRun(i) {
				all = append(all, fmt.Sprintf("entry %d, %s", r.entry.Number, what))
			}
		}
	}
	return bounded(all)
}

// Ran notes what came of a step of the plan.
func (r *Run) Ran(ctx context.Context, step int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results[step] = resultOf(ctx, err)
}

func resultOf(ctx context.Context, err error) state.Result {
	switch {
	case err == nil:
		return state.Succeeded
	case ctx.Err() != nil:
		return state.Interrupted
	default:
		return state.Failed
	}
}

// End stores what came of the run, and tells the cluster. If that fails, the entry stays interrupted.
func (r *Run) End(ctx context.Context, outcome error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.history == nil {
		return
	}
	r.entry.Ended, r.entry.Result = now(), resultOf(ctx, outcome)
	if r.entry.Result == state.Failed {
		r.entry.Error = r.describe(outcome)
	}
	r.entry.Steps = slices.Clone(r.entry.Steps)
	for i, result := range r.results {
		r.entry.Steps[i].Result = result
	}
	r.entry.OneWay = r.oneWay(func(step int) bool { return r.results[step] != state.NotRun })
	r.history.Entries[len(r.history.Entries)-1] = r.entry
	if err := r.client.Store.SaveHistory(*r.history); err != nil {
		r.client.Warn("the history does not have the end of this run: " + err.Error())
		return
	}
	_ = r.client.Store.PruneInputs(append(Entries(r.history.Entries).Inputs(), r.client.Record().Input)) // Else the next run does it.
	if len(r.entry.Steps) > 0 {
		announce(ctx, r.client, r.entry)
	}
}

func (r *Run) describe(failure error) string {
	const longest = 2000
	text := failure.Error()
	if r.target != nil && r.target.Recorder != nil {
		text = r.target.Recorder.Mask().Replace(text)
	}
	return strings.TrimSpace(fmt.Sprintf("%.*s", longest, text))
}

// Read returns a cluster's history, in which a run that still holds the lock is Running.
func Read(store client.Store) (Entries, error) {
	history, err := store.History()
	if last := len(history.Entries) - 1; last >= 0 && history.Entries[last].Ended.IsZero() && history.Holder != "" && history.Holder == store.Holder() {
		history.Entries[last].Result = state.Running
	}
	return history.Entries, err
}
