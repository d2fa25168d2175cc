package cluster_test

import (
	"strings"
	"testing"
	"time"

	sim "slipway/internal/cluster/clustertest"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/protocol"
)

// asked lists the workers on which a command had the agent observe.
func asked(s *sim.Sim, result sim.Result) string {
	var numbers []string
	for _, node := range s.Nodes("web") {
		for _, call := range result.Calls {
			if call.Name == "observe on "+node {
				numbers = append(numbers, strings.TrimPrefix(node, "sim-web-"))
			}
		}
	}
	return strings.Join(numbers, " ")
}

func TestAPreviewAsksFewWorkersAndShowsTheSamePlan(t *testing.T) {
	for name, c := range map[string]struct {
		// before happens ahead of the agents' last look, and after since.
		before, after func(*sim.Sim)
		askUpTo       int
		want          string
	}{
		"a small cluster":           {askUpTo: 6, want: "1 2 3 4 5 6"},
		"workers all alike":         {askUpTo: 5, want: "1 2 3"},
		"a hand edit":               {before: func(s *sim.Sim) { s.EditByHand("sim-web-5", "/etc/app.conf") }, want: "1 2 3 5"},
		"a foreign drop-in":         {before: func(s *sim.Sim) { s.Override("sim-web-6", "/etc/systemd/system/kubelet.service.d/x.conf") }, want: "1 2 3 6"},
		"an edit of a sample since": {after: func(s *sim.Sim) { s.EditByHand("sim-web-1", "/etc/app.conf") }, want: "1 2 3"},
		"a node that is off":        {after: func(s *sim.Sim) { s.SetPower("sim-web-4", false) }, want: "1 2 3"},
		"a node that is not Ready":  {after: func(s *sim.Sim) { s.Expire("sim-web-4") }, want: "1 2 3 4"},
		"agents that went silent":   {after: func(*sim.Sim) { time.Sleep(protocol.SummaryInterval + time.Minute) }, want: "1 2 3 4 5 6"},
		"an API that is down":       {after: func(s *sim.Sim) { s.BreakAPI() }, want: "1 2 3 4 5 6"},
		"an apply since":            {want: "1 2 3 4 5 6", after: func(s *sim.Sim) { applyFile(s, "two") }},
		"half an apply since": {want: "1 2 3 4 5 6", after: func(s *sim.Sim) {
			s.Spec.Pools[0].File = "two"
			s.Try(sim.Command{Fault: sim.Fault{Call: sim.Call{Name: "PATCH /api/v1/nodes/sim-web-5", Nth: 1, Writes: true}, Kind: sim.Killed}})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			sim.Simulate(t, sim.Spec{Pools: []sim.Pool{{Name: "web", Count: 6, File: "one"}}}, func(s *sim.Sim) {
				if c.before != nil {
					c.before(s)
				}
				s.Summarize()
				if c.after != nil {
					c.after(s)
				}
				s.Spec.Pools[0].File = "three"
				preview, whole := s.Must(sim.Command{PlanOnly: true, AskUpTo: &c.askUpTo}), s.Plan()
				problemtest.Equal(s.T, asked(s, preview), c.want)
				problemtest.Equal(s.T, preview.Text(), whole.Text())
				problemtest.Equal(s.T, strings.Join(preview.Warnings, "\n"), strings.Join(whole.Warnings, "\n"))
			})
		})
	}
}
