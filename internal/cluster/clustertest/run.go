package clustertest

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"slipway/internal/backup"
	"slipway/internal/cluster"
	"slipway/internal/cluster/catalog"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/plan"
	"slipway/internal/config"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/keyring"
	"slipway/internal/node/revision"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

// Command is one run of the CLI. With no other field set, it applies Spec.
type Command struct {
	Spec Spec
	plan.Limits
	AllowDataLoss bool
	Skip          []string
	// PlanOnly stops after the plan.
	PlanOnly bool
	// AskUpTo makes that a preview.
	AskUpTo *int
	// Reboot and Replace name a node, for those commands. Nodes is any node command.
	Reboot, Replace string
	Force           bool
	Nodes           plan.NodeCommand
	// Rollback takes nothing of Spec but its Secrets.
	Rollback *cluster.Rollback
	// Restore is a file. RestoreNamed is latest or a name, and takes the recorded spec if NoSpec is set.
	Restore         *backup.Backup
	RestoreNamed    string
	NoSpec, OldKeys bool
	IdentityFile    string
	Delete          bool
	// HasNoPlan is for a command such as access revoke.
	HasNoPlan bool
	// Rotate runs one stage of a rotation, or with Undo of its way back.
	Rotate keyring.Kind
	Undo   bool
	// NoKeys is for a user who may not read the cluster's keys.
	NoKeys bool

	Fault Fault
	// Refuse chooses calls that always fail.
	Refuse func(call string) bool
	// Meanwhile happens between the plan and its run.
	Meanwhile func(*World)
}

// Result is what came of a Command.
type Result struct {
	// Change is nil if there was no plan.
	*cluster.Change
	Err      error
	Calls    []Call
	Warnings []string
}

// Text returns the plan as it is printed.
func (r Result) Text() string {
	if r.Change == nil {
		return "no plan"
	}
	var text strings.Builder
	r.Plan.Write(&text, func(_ diff.Op, line string) string { return line })
	return text.String()
}

// warnings implements client.Reporter.
type warnings struct {
	mu   sync.Mutex
	said []string
}

func (*warnings) Progress(string, string) {}
func (*warnings) Done(string, string)     {}

func (w *warnings) Warn(message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.said = append(w.said, message)
}

// With runs work as a command of the CLI, and lets the world settle afterwards.
func (w *World) With(given Command, work func(context.Context, client.Options) error) (result Result) {
	ctx, cancel := context.WithCancel(context.Background())
	c := &command{Command: given, cancel: cancel, counts: map[string]int{}}
	w.do(func() { w.command = c })
	var reporter warnings
	result.Err = work(ctx, client.Options{Store: store{w}, Provider: w.open, Reporter: &reporter})
	cancel()
	w.do(func() { c.killed = true })
	for _, stream := range c.streams {
		stream.Close()
	}
	w.Settle()
	w.do(func() { w.command = nil })
	result.Calls, result.Warnings = c.calls, reporter.said
	return result
}

// Run runs a command to its end.
func (w *World) Run(given Command) Result {
	if given.Reboot != "" {
		given.Nodes = plan.NodeCommand{Verb: plan.VerbReboot, Node: given.Reboot}
	} else if given.Replace != "" {
		given.Nodes = plan.NodeCommand{Verb: plan.VerbReplace, Node: given.Replace, Force: given.Force}
	}
	var change *cluster.Change
	result := w.With(given, func(ctx context.Context, options client.Options) error {
		if given.Delete {
			c, err := cluster.Open(ctx, options, nil)
			if err != nil {
				return err
			}
			return c.Delete(ctx, given.Force)
		}
		c, planned, err := w.plan(ctx, given, options)
		if err != nil {
			return err
		}
		change = planned
		change.Skip, given.MaxDisruption = given.Skip, cmp.Or(given.MaxDisruption, plan.Replace)
		if err := change.Plan.Restrict(given.Limits); err != nil || given.PlanOnly {
			return err
		}
		if given.Meanwhile != nil {
			given.Meanwhile(w)
		}
		change.AllowDataLoss = given.AllowDataLoss
		w.do(func() { w.command.plan, w.allowed[change.Plan] = change.Plan, given.AllowDataLoss })
		return c.Apply(ctx, change)
	})
	result.Change = change
	if change != nil {
		result.Warnings = append(result.Warnings, change.Plan.Warnings...)
	}
	return result
}

// compiled is a spec as it was loaded and compiled, which is slow.
type compiled struct {
	input  *spec.Input
	target *config.Target
}

func (w *World) plan(ctx context.Context, given Command, options client.Options) (c *cluster.Cluster, change *cluster.Change, err error) {
	text, problems := given.Spec.YAML(), &problem.List{}
	input := w.compiled[text].input
	if input == nil {
		input = spec.Load([]string{"-"}, strings.NewReader(text), problems)
	}
	if err := problems.Err(); err != nil {
		return nil, nil, err
	}
	if given.Rollback != nil {
		how := *given.Rollback
		how.Objects = input.Objects
		planned, err := cluster.PlanRollback(ctx, options, how)
		if err != nil {
			return nil, nil, err
		}
		return planned.Cluster, planned.Change, nil
	}
	if given.isRestore() {
		return planRestore(ctx, given, options, input)
	}
	if c, err = cluster.Open(ctx, options, &input.Cluster); err != nil {
		return nil, nil, err
	}
	// A target follows from the state's Keyring too.
	if record, _ := state.ParseRecord("", w.record); record != nil {
		text += revision.Hash(record.Keyring)
	}
	target := w.compiled[text].target
	if target == nil {
		target, err = c.Target(ctx, input, problems)
	}
	// Until it exists, the cluster has another key for digests each time.
	if err == nil && c.Exists() {
		w.compiled[given.Spec.YAML()], w.compiled[text] = compiled{input: input}, compiled{input, target}
	}
	switch {
	case err != nil:
	case given.Rotate != "":
		change, err = c.PlanRotation(ctx, given.Rotate, given.Undo)
	case given.Nodes.Verb != "":
		change, err = c.PlanNodes(ctx, given.Nodes, func() (*config.Target, error) { return target, nil })
	case given.AskUpTo != nil:
		change, err = c.Preview(ctx, target, *given.AskUpTo)
	default:
		change, err = c.Plan(ctx, target)
	}
	return c, change, err
}

func (c Command) isRestore() bool { return c.Restore != nil || c.RestoreNamed != "" }

func planRestore(ctx context.Context, given Command, options client.Options, input *spec.Input) (*cluster.Cluster, *cluster.Change, error) {
	how := cluster.Restore{From: &catalog.Found{Backup: given.Restore}, Latest: given.RestoreNamed == catalog.Latest, OldKeys: given.OldKeys,
		Input: input, Problems: &problem.List{}}
	if given.NoSpec {
		input = nil
	}
	if given.Restore == nil {
		shelves, err := cluster.Catalog(ctx, options, Name, input)
		shelves.IdentityFile = given.IdentityFile
		if err == nil {
			how.From, err = cluster.FindBackup(ctx, shelves, given.RestoreNamed)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if given.NoSpec {
		var err error
		if how.Recording, err = cluster.RecordingFor(options.Store, how.From); err != nil {
			return nil, nil, err
		}
		how.Input = spec.Reload(how.Recording.Documents, how.Input.Objects, how.Problems)
	}
	planned, err := cluster.PlanRestore(ctx, options, how)
	if err != nil {
		return nil, nil, err
	}
	return planned.Cluster, planned.Change, nil
}

// Violations returns, and forgets, the promises that were broken.
func (w *World) Violations() (err error) {
	w.do(func() {
		for _, violation := range w.violations {
			err = errors.Join(err, errors.New(violation))
		}
		w.violations = nil
	})
	return err
}
