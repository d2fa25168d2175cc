package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/cluster/plan"
	"slipway/internal/config"
)

func (a *app) nodeCommand() *cobra.Command {
	return parent("node", "Reboot, update or replace a node, a pool or all nodes",
		a.nodeVerb(plan.VerbReboot, "Drain nodes, reboot them, and wait until they are Ready", "--all", "Drain and reboot %s?"),
		a.nodeVerb(plan.VerbUpdate, "Drain nodes, upgrade their system's packages, and reboot them if those need it", "--pool workers", "Drain and update %s?"),
		a.nodeVerb(plan.VerbReplace, "Drain nodes and give them new machines", "prod-control-plane-1 --force", "Replace %s?"))
}

func (a *app) nodeVerb(verb plan.Verb, short, example, question string) *cobra.Command {
	given := plan.NodeCommand{Verb: verb}
	var all bool
	name := "node " + string(verb)
	c := command(string(verb)+" NODE | --pool POOL | --all", short, "slipway "+name+" "+example, func(ctx context.Context, _ []string) error {
		if err := checkSkipped(a.skip); err != nil {
			return err
		}
		return a.changing(ctx, name, func(ctx context.Context, c *cluster.Cluster, in *input) error {
			change, err := c.PlanNodes(ctx, given, func() (*config.Target, error) {
				if in == nil {
					return nil, errors.New("give it with -f")
				}
				return c.Target(ctx, in.Input, in.problems)
			})
			if err != nil {
				return err
			}
			change.Skip = a.skip
			return a.run(ctx, c, change, fmt.Sprintf(question, cmp.Or(given.Node, "these nodes")))
		})
	})
	c.Args = func(c *cobra.Command, args []string) error {
		if len(args) == 1 {
			given.Node = args[0]
		}
		chosen := slices.DeleteFunc([]bool{given.Node != "", given.Pool != "", all}, func(isGiven bool) bool { return !isGiven })
		switch {
		case len(chosen) != 1 || len(args) > 1:
			return errors.New("usage: " + c.UseLine())
		case given.Force && given.Node == "":
			return errors.New("--force is for one dead node; name it")
		default:
			return nil
		}
	}
	c.Flags().StringVar(&given.Pool, "pool", "", "every node of this pool, a canary first")
	c.Flags().BoolVar(&all, "all", false, "every node, pool by pool, the control plane first")
	c.Flags().BoolVar(&given.Anew, "anew", false, "begin again, and not where the same command was interrupted")
	if verb == plan.VerbReplace {
		c.Flags().BoolVar(&given.Force, "force", false, "skip the drain, for a node that is dead")
	}
	return a.withSkip(a.withCluster(a.withYes(a.withDataLoss(c))))
}
