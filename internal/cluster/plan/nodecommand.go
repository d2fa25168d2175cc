package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"slipway/internal/cluster/live"
	"slipway/internal/config/problem"
	"slipway/internal/state"
)

// Verb is what a node command does.
type Verb string

// The node commands.
const (
	VerbReboot  Verb = "reboot"
	VerbReplace Verb = "replace"
	VerbUpdate  Verb = "update"
)

// NodeCommand is for one node, for a pool, or with neither for all nodes.
type NodeCommand struct {
	Verb       Verb
	Node, Pool string
	// Force leaves out the drain of a node that is replaced. Anew forgets how far the same command came before.
	Force, Anew bool
}

func (c NodeCommand) String() string {
	switch {
	case c.Node != "":
		return fmt.Sprint("node ", c.Verb, " ", c.Node)
	case c.Pool != "":
		return fmt.Sprint("node ", c.Verb, " --pool ", c.Pool)
	default:
		return fmt.Sprint("node ", c.Verb, " --all")
	}
}

// Choice is the nodes that a command is for.
type Choice struct {
	NodeCommand
	// Nodes has the control plane first. One whose replacement was interrupted may be Absent.
	Nodes live.Nodes
	// Roll is nil for one node.
	Roll *state.Roll

	unreachable []Unreachable
	warnings    []string
	// givesUp is another command that has nodes left.
	givesUp *state.Operation
}

// Choose finds a command's nodes. Its Node, if it has one, is the full name of one that was seen.
func Choose(command NodeCommand, seen *live.Cluster) (*Choice, error) {
	choice := &Choice{NodeCommand: command}
	if n, isNamed := seen.Nodes.Find(command.Node); isNamed {
		choice.Nodes = live.Nodes{n}
		return choice, refuseUnreachable(command, n)
	}
	var pools []string
	for _, pool := range seen.Applied.AllPools() {
		pools = append(pools, pool.Name)
	}
	if command.Pool != "" && !slices.Contains(pools, command.Pool) {
		return nil, fmt.Errorf("the cluster %s has no pool %q; %s", seen.Record.Name, command.Pool, problem.Suggest(command.Pool, pools))
	}
	choice.beginOrResume(seen)
	// An interrupted turn of a lone control plane is why the API is down, and comes first.
	if seen.APIDown != nil && len(choice.Roll.Begun) == 0 {
		return nil, fmt.Errorf("no node can be drained, as the API is down: %w; mend that first, or name one node", seen.APIDown)
	}
	if err := choice.findLeft(seen); err != nil {
		return nil, err
	}
	return choice, nil
}

func refuseUnreachable(command NodeCommand, n live.Node) error {
	switch {
	case !n.IsSilent() || command.Force:
		return nil
	case command.Verb == VerbReplace:
		return fmt.Errorf("%s is unreachable, so it cannot be drained: %w; use --force if it is gone for good", n.Name, n.Cause)
	default:
		return fmt.Errorf("%s is unreachable: %w", n.Name, n.Cause)
	}
}

func (c *Choice) beginOrResume(seen *live.Cluster) {
	earlier := seen.Record.Rolling()
	switch {
	case earlier == nil:
	case earlier.Command == c.String() && !c.Anew:
		c.Roll = earlier.Roll
		c.warnings = append(c.warnings, fmt.Sprintf("this goes on with the run of %s, which has %s left; --anew begins again",
			c.Roll.Began.Format(time.RFC3339), Count(len(c.Roll.Left), "node")))
		return
	default:
		c.givesUp = earlier
	}
	// A node that is yet to join is new anyway.
	chosen := seen.Nodes.Where(func(n live.Node) bool {
		return (c.Pool == "" || n.Pool == c.Pool) && (n.IsJoined() || (n.IsSilent() && (n.Object != nil || !seen.IsGrouped(n.Pool))))
	})
	c.Roll = &state.Roll{Began: seen.Time.UTC().Truncate(time.Second), Left: chosen.Names()}
}

// findLeft drops the nodes that have left the cluster meanwhile. One that is away stays for a later run.
func (c *Choice) findLeft(seen *live.Cluster) (err error) {
	var left []string
	for _, name := range c.Roll.Left {
		n, exists := seen.Nodes.Find(name)
		turn, hasBegun := c.Roll.Begun[name]
		switch {
		case !exists && turn.Machine == nil:
			continue
		case !exists:
			err = errors.Join(err, json.Unmarshal(turn.Machine, &n.Machine))
			c.Nodes = append(c.Nodes, live.NodeOn(n.Machine, live.Absent))
		case n.IsSilent() && !hasBegun:
			c.unreachable = append(c.unreachable, Unreachable{Node: name, Cause: n.Cause.Error()})
		default:
			c.Nodes = append(c.Nodes, n)
		}
		left = append(left, name)
	}
	c.Roll.Left = left
	maps.DeleteFunc(c.Roll.Begun, func(name string, _ state.Turn) bool { return !slices.Contains(left, name) })
	return err
}

// Turn returns how a node was when an earlier run began on it, if one did.
func (c *Choice) Turn(name string) (turn state.Turn, hasBegun bool) {
	if c.Roll != nil {
		turn, hasBegun = c.Roll.Begun[name]
	}
	return turn, hasBegun
}

// Spare takes out a node that has nothing to do.
func (c *Choice) Spare(name string) {
	c.Nodes = c.Nodes.Where(func(n live.Node) bool { return n.Name != name })
	if c.Roll != nil {
		c.Roll.Left = slices.DeleteFunc(c.Roll.Left, func(left string) bool { return left == name })
	}
}

// byPool keeps the order of the pools. In each, the nodes whose turn had begun come first.
func (c *Choice) byPool() (pools []live.Nodes) {
	hasBegun := func(n live.Node) bool {
		_, hasBegun := c.Turn(n.Name)
		return hasBegun
	}
	for _, n := range slices.Concat(c.Nodes.Where(hasBegun), c.Nodes.Where(func(n live.Node) bool { return !hasBegun(n) })) {
		i := slices.IndexFunc(pools, func(nodes live.Nodes) bool { return nodes[0].Pool == n.Pool })
		if i < 0 {
			i, pools = len(pools), append(pools, nil)
		}
		pools[i] = append(pools[i], n)
	}
	return pools
}
