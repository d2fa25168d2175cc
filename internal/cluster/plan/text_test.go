package plan_test

import (
	"strings"
	"testing"

	"slipway/internal/cluster/plan"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/effect"
	"slipway/internal/sys/diff"
)

func TestTheSummaryCountsNodes(t *testing.T) {
	nodes := strings.Fields
	for _, c := range []struct {
		name string
		plan plan.Plan
		want string
	}{
		{"empty", plan.Plan{}, "No changes. The cluster is as the spec has it."},
		{"unreachable", plan.Plan{Unreachable: []plan.Unreachable{{Node: "a", Cause: "timed out"}}}, `a                                             unreachable: timed out

No changes on the nodes that could be reached.`},
		{"new", plan.Plan{Cluster: "dev", New: true, Steps: []plan.Step{{Action: plan.Add, Pool: "web", Nodes: nodes("a b")}}}, `web (2 nodes)                                 add

apply will create the cluster dev, with 2 nodes.`},
		{"mixed", plan.Plan{Steps: []plan.Step{
			{Action: plan.Change, Pool: "web", Nodes: nodes("a b c d"), Batch: 2, Disruption: plan.Reload},
			{Action: plan.Mark, Pool: "web", Nodes: nodes("a"), Disruption: plan.Reload},
			{Action: plan.Recreate, Pool: "db", Nodes: nodes("e"), Disruption: plan.Replace, Drains: true, Reason: "user data changes"},
			{Action: plan.Remove, Pool: "old", Nodes: nodes("f g"), Drains: true},
		}}, `web (4 nodes, 1 and then 2 at a time)         reload
web (1 node)                                  reload
db (1 node)                                   drain, replace: user data changes
old (2 nodes)                                 drain, remove

If you go ahead, 4 nodes change in place; none reboots, 1 is replaced, 2 are removed.`},
	} {
		t.Run(c.name, func(t *testing.T) { problemtest.Equal(t, text(&c.plan), c.want) })
	}
}

func TestALongDiffIsCutAndCannotSteerTheTerminal(t *testing.T) {
	lines := diff.Text(nil, []byte(strings.Repeat("\x1b[2J\n", 42)))
	got := text(&plan.Plan{Steps: []plan.Step{{Changes: []effect.Effect{{Op: diff.Plus, What: "/a", Diff: lines}}}}})
	if strings.Contains(got, "\x1b") || !strings.Contains(got, "and 2 lines more; -o json has all") {
		t.Errorf("got %q", got)
	}
}

func TestLimitRefusesWhatCostsMore(t *testing.T) {
	p := plan.Plan{Steps: []plan.Step{{Pool: "web", Disruption: plan.Reload}, {Pool: "db", Disruption: plan.Reboot, Reason: "a file changes"}}}
	problemtest.ExpectError(t, p.Restrict(plan.Limits{MaxDisruption: plan.Restart}), "db needs a reboot (a file changes), but --max-disruption is restart; nothing was changed")
	problemtest.ExpectError(t, p.Restrict(plan.Limits{MaxDisruption: plan.Reboot}), "")
	problemtest.ExpectError(t, p.Restrict(plan.Limits{MaxDisruption: plan.Replace}), "")
}
