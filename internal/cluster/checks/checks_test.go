package checks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/kube/smoke"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
	"slipway/internal/sys/retry"
)

type silence struct{ client.Reporter }

func (silence) Progress(string, string) {}
func (silence) Done(string, string)     {}

func nodeIn(phase live.Phase, change func(*live.Node)) live.Node {
	n := live.NodeOn(provider.Machine{Name: "one"}, phase)
	change(&n)
	return n
}

func TestACheckThatCannotBeTriedIsNoFault(t *testing.T) {
	results := []Result{newResult("one", "dns", nil), newResult("one", "new-pod", smoke.Untried{Why: "the node is full"})}
	if err := (&Health{Results: results}).Err(); err != nil || results[1].Outcome != protocol.Skipped {
		t.Errorf("got %v from %v", err, results)
	}
	results = append(results, newResult("two", "dns", errors.New("no answer")), newResult("", "api", errors.New("refused")))
	want := "x two is not healthy: check dns failed: no answer\nx the cluster is not healthy: check api failed: refused"
	if err := (&Health{Results: results}).Err(); fmt.Sprint(err) != want {
		t.Errorf("got %v", err)
	}
}

func TestANodeThatCannotBeCheckedIsNotHealthy(t *testing.T) {
	seen := &live.Cluster{APIDown: errors.New("refused"), Nodes: live.Nodes{
		nodeIn(live.Unreachable, func(n *live.Node) { n.Cause = errors.New("no route") }),
		nodeIn(live.Joining, func(n *live.Node) { n.Name = "two" }),
	}}
	health, err := Checker{&client.Client{Reporter: silence{}}}.All(t.Context(), seen, nil)
	want := "[check api failed: refused on one, check agent failed: no route on two, check agent failed: the node has not joined; run slipway apply]"
	if err != nil || health.Healthy || fmt.Sprint(Failures(health.Results)) != want {
		t.Errorf("got %v: %v", health, err)
	}
}

func TestWhenToStopWaitingForANewMachine(t *testing.T) {
	enrolled := func(change func(*protocol.Observation)) func(*live.Node) {
		return func(n *live.Node) {
			n.Seen.Enrolled = true
			change(&n.Seen)
		}
	}
	failed := protocol.Report{Phase: protocol.Failed, Message: "a hook failed"}
	for _, c := range []struct {
		node    live.Node
		want    string
		isFinal bool
	}{
		{nodeIn(live.Unreachable, func(n *live.Node) { n.Cause = errors.New("no route") }), "no route", false},
		{nodeIn(live.Blank, func(*live.Node) {}), "it has not been admitted", false},
		{nodeIn(live.Joining, enrolled(func(o *protocol.Observation) { o.Report.Message = "pulling" })), "its first boot has not finished: pulling", false},
		{nodeIn(live.Joining, enrolled(func(o *protocol.Observation) { o.Report = failed })), "x one failed: a hook failed", true},
		{nodeIn(live.Joined, enrolled(func(*protocol.Observation) {})), "its boot has not finished", false},
		{nodeIn(live.Joined, enrolled(func(o *protocol.Observation) { o.Boot = failed })), "x one did not come up: a hook failed", true},
		{nodeIn(live.Joined, enrolled(func(o *protocol.Observation) { o.KubeletExpiry = time.Now().Add(-time.Hour) })),
			"x one did not come up: its certificate ran out while it was off; run slipway apply", true},
	} {
		err := Checker{&client.Client{Reporter: silence{}}}.checkArrival(t.Context(), c.node)
		if fmt.Sprint(err) != c.want || retry.IsFinal(err) != c.isFinal {
			t.Errorf("got %v, final %t; want %s, final %t", err, retry.IsFinal(err), c.want, c.isFinal)
		}
	}
}

// group aims at four machines.
type group struct{ provider.Groups }

func (group) Capacity(context.Context, string) (int, error) { return 4, nil }

type fleet struct {
	provider.Provider
	machines []provider.Machine
}

func (f fleet) List(context.Context) ([]provider.Machine, error) {
	return slices.Clone(f.machines), nil
}

func TestAMachineThatIsToGoDoesNotFillItsGroup(t *testing.T) {
	machines := []provider.Machine{{Name: "stays", Pool: "a"}, {Name: "goes", Pool: "a"}, {Name: "new", Pool: "a"}, {Name: "other", Pool: "b"}}
	c := Checker{&client.Client{Backend: provider.Backend{Groups: group{}, Machines: fleet{machines: machines}}}}
	found, missing, err := c.newMachines(t.Context(), "a", map[string]bool{"stays": true, "goes": false})
	if err != nil || len(found) != 1 || found[0].Name != "new" || missing != 2 {
		t.Errorf("found %v, and %d missing: %v", found, missing, err)
	}
}
