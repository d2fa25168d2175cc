package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/cluster/plan"
	"slipway/internal/state"
)

func (a *app) applyCommand() *cobra.Command {
	var limit string
	c := command("apply", "Create the cluster, or change it to fit the spec", "sops -d secrets.yaml | slipway apply -f prod.yaml -f - --max-disruption restart",
		func(ctx context.Context, _ []string) error {
			allowed, err := plan.ParseDisruption(limit)
			if err != nil {
				return err
			}
			if err := checkSkipped(a.skip); err != nil {
				return err
			}
			in, store, err := a.checked(ctx)
			if err != nil {
				return err
			}
			return store.Locked(ctx, "apply", func(ctx context.Context) error { return a.apply(ctx, store, in, allowed) })
		})
	c.Flags().StringVar(&limit, "max-disruption", string(plan.Replace), "refuse a plan that needs more than this: reload, restart, reboot or replace")
	return a.withSkip(a.withState(a.withYes(c)))
}

func (a *app) apply(ctx context.Context, store state.Store, in input, allowed plan.Disruption) error {
	c, change, err := a.planFor(ctx, store, in)
	if err != nil {
		return err
	}
	if err := a.show(&change.Plan); err != nil {
		return err
	}
	change.Allowed, change.Skip = allowed, a.skip
	if err := change.Limit(allowed); err != nil {
		return err
	}
	if !change.IsEmpty() {
		if err := a.confirm(ctx, "Apply this?"); err != nil {
			return err
		}
	}
	if err := c.Apply(ctx, change); err != nil || change.IsEmpty() {
		return err
	}
	a.board.Clear()
	if change.New {
		fmt.Fprintf(os.Stderr, "The cluster %s is ready. To use it: slipway kubeconfig --name %[1]s --merge\n", c.Name())
	} else {
		fmt.Fprintf(os.Stderr, "The cluster %s is as the spec has it.\n", c.Name())
	}
	return nil
}
