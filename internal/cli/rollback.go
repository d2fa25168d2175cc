package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/state"
)

func (a *app) rollbackCommand() *cobra.Command {
	var how cluster.Rollback
	var limits limitFlags
	c := command("rollback [NUMBER]", "Go back to an entry of the history, by default the last good one before the present", "slipway rollback --name prod",
		func(ctx context.Context, _ []string) error {
			allowed, err := limits.parse()
			if err = cmp.Or(err, checkSkipped(a.skip)); err != nil {
				return err
			}
			var store state.Store
			if store, how.Objects, err = a.locateWithSecrets(ctx); err != nil {
				return err
			}
			return store.Locked(ctx, "rollback", func(ctx context.Context) error { return a.rollBack(ctx, store, how, allowed) })
		})
	c.Long = c.Short + ".\nIt needs none of that entry's files. Secrets are read from their sources anew; those of the input are given with -f."
	c.Flags().BoolVar(&how.CrossOneWay, "cross-one-way", false, "go back past steps that cannot be undone, and keep their effects")
	return a.withSkip(a.withCluster(a.withYes(a.withDataLoss(limits.addTo(withEntryNumber(c, &how.Number))))))
}

// locateWithSecrets takes from the files no more than the cluster's place and the Secrets. With --name they need hold no Cluster.
func (a *app) locateWithSecrets(ctx context.Context) (state.Store, spec.Objects, error) {
	if a.name != "" {
		var problems problem.List
		objects := spec.LoadObjects(a.files, os.Stdin, &problems)
		store, err := state.Locate(ctx, a.name, a.state, "")
		return store, objects, cmp.Or(problems.Err(), err)
	}
	store, in, err := a.locateToChange(ctx)
	if err != nil {
		return store, nil, err
	}
	// A broken spec may be the reason for the rollback.
	if in.problems.Err() != nil && len(in.Objects) > 0 {
		a.board.Warn("the input has errors, so its Secrets are not used; give them alone, with --name")
		return store, nil, nil
	}
	return store, in.Objects, nil
}

func (a *app) rollBack(ctx context.Context, store state.Store, how cluster.Rollback, limits plan.Limits) error {
	planned, err := cluster.PlanRollback(ctx, a.at(store), how)
	if err != nil {
		return err
	}
	change, number := planned.Change, planned.Goal.Number
	a.board.Clear()
	fmt.Fprintf(os.Stderr, "Going back to %s.\n", describeEntry(planned.Goal))
	if refusal := change.Plan.Restrict(limits); refusal != nil {
		return errors.Join(a.show(change.Plan), refusal)
	}
	change.Skip = a.skip
	if err := a.run(ctx, planned.Cluster, change, fmt.Sprintf("Go back to entry %d?", number)); err != nil {
		return err
	}
	switch {
	case change.Plan.Partial:
		return a.rollBack(ctx, store, how, limits)
	case change.Plan.IsEmpty():
		fmt.Fprintf(os.Stderr, "Nothing has changed since entry %d. To go further back, name an entry of slipway history.\n", number)
	default:
		fmt.Fprintf(os.Stderr, "The cluster %s has the spec of entry %d again. Revert your files too, or the next apply undoes this.\n", planned.Name(), number)
	}
	return nil
}
