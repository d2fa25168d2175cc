package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/cluster/plan"
	"slipway/internal/state"
)

// applyOptions say which plans apply may run.
type applyOptions struct {
	plan.Limits
	// reviewed is nil if any plan will do.
	reviewed *plan.Saved
}

// limitFlags are those that refuse a costly plan.
type limitFlags struct {
	disruption string
	noOneWay   bool
}

func (f *limitFlags) addTo(c *cobra.Command) *cobra.Command {
	c.Flags().StringVar(&f.disruption, "max-disruption", string(plan.Replace), "refuse a plan that needs more than this: reload, restart, reboot or replace")
	c.Flags().BoolVar(&f.noOneWay, "no-one-way", false, "refuse a plan with a change that cannot be undone")
	return c
}

func (f *limitFlags) parse() (plan.Limits, error) {
	most, err := plan.ParseDisruption(f.disruption)
	return plan.Limits{MaxDisruption: most, NoOneWay: f.noOneWay}, err
}

func (a *app) applyCommand() *cobra.Command {
	var options applyOptions
	var limits limitFlags
	var planFile string
	c := command("apply", "Create the cluster, or change it to fit the spec", "sops -d secrets.yaml | slipway apply -f prod.yaml -f - --max-disruption restart",
		func(ctx context.Context, _ []string) (err error) {
			if options.Limits, err = limits.parse(); err != nil {
				return err
			}
			if err := checkSkipped(a.skip); err != nil {
				return err
			}
			if planFile != "" {
				if options.reviewed, err = readPlan(planFile); err != nil {
					return err
				}
			}
			in, store, err := a.checked(ctx)
			if err != nil {
				return err
			}
			return store.Locked(ctx, "apply", func(ctx context.Context) error { return a.apply(ctx, store, in, options) })
		})
	c.Flags().StringVar(&planFile, "plan", "", "a file from plan --out; refuse if the input or the cluster has moved on since")
	// An empty variable in a script must not turn the review off.
	c.PreRunE = func(c *cobra.Command, _ []string) error {
		if c.Flags().Changed("plan") && planFile == "" {
			return errors.New("--plan needs the name of a file")
		}
		return nil
	}
	return a.withSkip(a.withState(a.withYes(a.withDataLoss(limits.addTo(c)))))
}

func (a *app) apply(ctx context.Context, store state.Store, in input, options applyOptions) error {
	c, target, err := a.openFor(ctx, store, in)
	if err != nil {
		return err
	}
	change, err := c.Plan(ctx, target)
	if err != nil {
		return err
	}
	if options.reviewed != nil {
		if err := options.reviewed.Check(change.Saved()); err != nil {
			return err
		}
	}
	if refusal := change.Plan.Restrict(options.Limits); refusal != nil {
		return errors.Join(a.show(change.Plan), refusal)
	}
	change.Skip = a.skip
	noteCommit(ctx, change, in)
	if err := a.run(ctx, c, change, "Apply this?"); err != nil || change.Plan.IsEmpty() {
		return err
	}
	switch {
	case change.Plan.Partial && options.reviewed == nil:
		return a.apply(ctx, store, in, options)
	case change.Plan.Partial:
		fmt.Fprintln(os.Stderr, "The agents are back. Plan again for the rest.")
	case change.NeedsLook || change.Plan.NeedsLook:
		fmt.Fprintf(os.Stderr, "The spec is applied, but the cluster %s may need a look; see slipway check and slipway status.\n", c.Name())
	case change.Plan.New:
		fmt.Fprintf(os.Stderr, "The cluster %s is ready. To use it: slipway kubeconfig --name %[1]s --merge\n", c.Name())
	default:
		fmt.Fprintf(os.Stderr, "The cluster %s is as the spec has it.\n", c.Name())
	}
	return nil
}

// run shows a plan, asks, and runs it.
func (a *app) run(ctx context.Context, c *cluster.Cluster, change *cluster.Change, question string) error {
	if err := a.show(change.Plan); err != nil {
		return err
	}
	if !change.Plan.IsEmpty() {
		if err := a.confirmLosses(ctx, change.Plan.Losses(), question); err != nil {
			return err
		}
		change.AllowDataLoss = true
	}
	defer a.board.Clear()
	defer a.tellOfBackupKey(c, c.ScheduledBackupKey())
	return c.Apply(ctx, change)
}
