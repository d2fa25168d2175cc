package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"slipway/internal/cluster/checks"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/problem"
	"slipway/internal/node/protocol"
)

func (a *app) checkCommand() *cobra.Command {
	c := command("check", "Try what workloads need, on every node", "slipway check --name prod -o json", func(ctx context.Context, _ []string) error {
		if err := checkSkipped(a.skip); err != nil {
			return err
		}
		c, err := a.existing(ctx)
		if err != nil {
			return err
		}
		health, err := c.Inspect(ctx, a.skip)
		if err != nil {
			return err
		}
		a.board.Clear()
		if a.output == "json" {
			err = printJSON(health)
		} else {
			err = printHealth(health)
		}
		if err != nil {
			return err
		}
		return health.Err()
	})
	return a.withSkip(a.withCluster(a.withOutput(c)))
}

func (a *app) withSkip(command *cobra.Command) *cobra.Command {
	command.Flags().StringSliceVar(&a.skip, "skip-check", nil, "leave a check out; repeatable: "+strings.Join(protocol.CheckNames, ", "))
	return command
}

func checkSkipped(names []string) error {
	for _, name := range names {
		if !slices.Contains(protocol.CheckNames, name) {
			return fmt.Errorf("--skip-check: there is no check %q; %s", name, problem.Suggest(name, protocol.CheckNames))
		}
	}
	return nil
}

// printHealth gives each node a row. The causes of failures are the command's error.
func printHealth(health *checks.Health) error {
	var nodes, notes []string
	checks := map[string]map[protocol.Outcome][]string{}
	for _, result := range health.Results {
		node := result.Node
		if node == "" {
			node = "(cluster)"
		}
		if checks[node] == nil {
			nodes, checks[node] = append(nodes, node), map[protocol.Outcome][]string{}
		}
		checks[node][result.Outcome] = append(checks[node][result.Outcome], result.Check)
		if result.Outcome == protocol.Skipped {
			notes = append(notes, fmt.Sprintf("%s: %s was not tried: %s", node, result.Check, result.Message))
		}
	}
	list := func(names []string) string {
		if len(names) == 0 {
			return "-"
		}
		return strings.Join(names, ", ")
	}
	rows := [][]string{{"NODE", "PASSED", "FAILED", "NOT TRIED"}}
	for _, node := range nodes {
		own := checks[node]
		rows = append(rows, []string{node, plan.Count(len(own[protocol.Passed]), "check"), list(own[protocol.Faulty]), list(own[protocol.Skipped])})
	}
	if health.Healthy {
		notes = append(notes, "The cluster is healthy.")
	}
	err := printTable(rows)
	if notes != nil {
		fmt.Println("\n" + strings.Join(notes, "\n"))
	}
	return err
}
