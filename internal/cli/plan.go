package cli

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"slipway/internal/cli/progress"
	"slipway/internal/cluster"
	"slipway/internal/cluster/plan"
	"slipway/internal/config"
	"slipway/internal/config/document"
	"slipway/internal/state"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/diff"
	"slipway/internal/sys/process"
)

func (a *app) planCommand() *cobra.Command {
	var detailed bool
	var out string
	var askUpTo uint16
	c := command("plan", "Show what apply would change", "slipway plan -f prod.yaml -o json", func(ctx context.Context, _ []string) error {
		in, store, err := a.checked(ctx)
		if err != nil {
			return err
		}
		c, target, err := a.openFor(ctx, store, in)
		if err != nil {
			return err
		}
		// A plan that is kept, or that a script goes by, must miss no drift.
		most := int(askUpTo)
		if out != "" || detailed {
			most = math.MaxInt
		}
		change, err := c.Preview(ctx, target, most)
		if err != nil {
			return err
		}
		if out != "" {
			if err := savePlan(out, change.Saved()); err != nil {
				return err
			}
		}
		if a.output == "markdown" {
			a.board.Clear()
			change.Plan.WriteMarkdown(os.Stdout, slices.Concat(in.problems.Warnings(), change.Plan.Warnings))
		} else {
			err = a.show(change.Plan)
		}
		if err != nil || !detailed || change.Plan.IsEmpty() {
			return err
		}
		return process.ExitError(2)
	})
	c.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 if there are changes")
	c.Flags().StringVar(&out, "out", "", "also write the plan to this file, for apply --plan; it holds no secret")
	c.Flags().Uint16Var(&askUpTo, "ask-up-to", cluster.DefaultAskUpTo, "ask every worker if there are at most this many; of more, ask only a few of those that the API shows to be alike; --out and --detailed-exitcode ask all")
	return a.withState(a.withOutput(c, "markdown"))
}

func savePlan(path string, saved plan.Saved) error {
	var data bytes.Buffer
	if err := writeJSON(&data, saved); err != nil {
		return err
	}
	if err := atomicfile.Write(path, data.Bytes(), 0o644); err != nil {
		return fmt.Errorf("cannot write the plan: %w", err)
	}
	return nil
}

func readPlan(path string) (*plan.Saved, error) {
	data, err := document.ReadFile(path)
	if err == nil {
		data, err = document.Text(data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan %s: %w", path, err)
	}
	saved, err := plan.ParseSaved(path, data)
	return &saved, err
}

// openFor opens the cluster of a spec, and compiles the spec for it.
func (a *app) openFor(ctx context.Context, store state.Store, in input) (*cluster.Cluster, *config.Target, error) {
	defer a.warnAbout(in)
	c, err := cluster.Open(ctx, a.at(store), &in.Cluster)
	if err != nil {
		// Mistakes in the spec matter more than a missing engine.
		if _, specErr := config.Offline(ctx, in.Input, in.problems); specErr != nil {
			err = specErr
		}
		return nil, nil, err
	}
	target, err := c.Target(ctx, in.Input, in.problems)
	return c, target, err
}

func (a *app) show(p *plan.Plan) error {
	a.board.Clear()
	for _, warning := range p.Warnings {
		a.board.Warn(warning)
	}
	if a.output == "json" {
		return printJSON(p)
	}
	p.Write(os.Stdout, paintPlan)
	return nil
}

func paintPlan(sign diff.Op, text string) string {
	styles := map[diff.Op]progress.Style{"": progress.Bold, diff.Plus: progress.Green, diff.Tilde: progress.Yellow, diff.Minus: progress.Red}
	return progress.Paint(os.Stdout, styles[sign], text)
}
