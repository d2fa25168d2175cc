// Package plan works out the steps that take a cluster to a target, and puts them
// into words. It is pure: it calls nothing, and changes none of its inputs.
package plan

import (
	"fmt"
	"slices"

	"slipway/internal/artifact"
	"slipway/internal/effect"
	"slipway/internal/state"
)

// Plan is the list of steps that apply runs, in order.
type Plan struct {
	Cluster     string        `json:"cluster"`
	New         bool          `json:"new"`
	Steps       []Step        `json:"steps"`
	Unreachable []Unreachable `json:"unreachable,omitempty"`
	Warnings    []string      `json:"warnings,omitempty"`

	// NeedsLook is set if a warning is about something that does not work.
	NeedsLook bool `json:"needsLook,omitempty"`
	// Partial is set if the steps only mend what keeps the rest from being planned.
	Partial bool `json:"partial,omitempty"`

	// Nodes holds every node that is there or is to be made, as it was seen.
	Nodes []Node `json:"-"`
	// Needs is what some node lacks, by architecture and path.
	Needs map[string]map[string]artifact.Key `json:"-"`
	// Operation is what the state notes while the plan runs.
	Operation state.Operation `json:"-"`
	// Routine is the work that follows the Steps of each stage. It checks, or keeps books, so it is not printed.
	Routine map[Stage][]Work `json:"-"`
	// Rotation is set for a stage of one.
	Rotation *Rotation `json:"-"`
}

// Action is what a step does to nodes.
type Action string

// Change is made in place; Mark sets labels and taints; Configure is about no node.
const (
	Add       Action = "add"
	Change    Action = "change"
	Recreate  Action = "replace"
	Remove    Action = "remove"
	Mark      Action = "mark"
	Configure Action = "configure"
)

// Stage is a part of an apply. Between two stages the cluster is checked.
type Stage int

// Preparation changes nothing, and Safeguard only keeps backups. Foundation makes what all else needs.
// CleanUp comes once the changed nodes have passed their last look, and Last once the new ones have passed their checks.
const (
	Preparation Stage = iota
	Safeguard
	Foundation
	Main
	CleanUp
	Last
)

// Step is one thing that happens to a pool, or to the cluster.
type Step struct {
	// Kind names the type of Work.
	Kind   string `json:"kind,omitempty"`
	Action Action `json:"action"`
	Pool   string `json:"pool,omitempty"`
	// Subject names a step that is about no pool.
	Subject string   `json:"subject,omitempty"`
	Nodes   []string `json:"nodes,omitempty"`
	// Batch is how many nodes are worked on at once, after the first.
	Batch      int        `json:"batch,omitempty"`
	Disruption Disruption `json:"disruption"`
	Restarts   []string   `json:"restarts,omitempty"`
	Drains     bool       `json:"drains,omitempty"`
	// Replaces lists the nodes that Karpenter will replace because of the step.
	Replaces []string        `json:"replaces,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Changes  []effect.Effect `json:"changes,omitempty"`
	// Together marks steps that run at the same time. A new cluster's need each other, so each waits for what it needs.
	Together bool `json:"together,omitempty"`

	Stage Stage `json:"-"`
	// remounts lists the nodes on which the step changes a mount.
	remounts []string
	// Work may hold secrets.
	Work Work `json:"-"`
}

func (s Step) name() string { return s.Pool + s.Subject }

// addLine notes that a line holds for a node.
func (s *Step) addLine(node string, line effect.Effect) {
	i := slices.IndexFunc(s.Changes, func(known effect.Effect) bool {
		return known.What == line.What && known.Op == line.Op && known.Note == line.Note && slices.Equal(known.Diff, line.Diff)
	})
	if i < 0 {
		i, s.Changes = len(s.Changes), append(s.Changes, line)
	}
	s.Changes[i].Nodes = append(s.Changes[i].Nodes, node)
}

// settle drops the node lists of lines that hold for all the step's nodes.
func (s *Step) settle() {
	for i, line := range s.Changes {
		if len(line.Nodes) == len(s.Nodes) {
			s.Changes[i].Nodes = nil
		}
	}
}

// Unreachable is a node that could not be looked at.
type Unreachable struct {
	Node  string `json:"node"`
	Cause string `json:"cause"`
}

// IsEmpty reports whether the cluster is known to need no change.
func (p *Plan) IsEmpty() bool { return len(p.Steps)+len(p.Unreachable) == 0 }

// Has reports whether some step has work of that type.
func Has[W Work](p *Plan) bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool {
		_, is := s.Work.(W)
		return is
	})
}

// MakesMachines reports whether nodes are added or replaced.
func (p *Plan) MakesMachines() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Action == Add || s.Action == Recreate })
}

// Count returns a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
