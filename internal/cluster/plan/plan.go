// Package plan describes a change to a cluster, for people and for programs.
package plan

import (
	"fmt"
	"slices"

	"slipway/internal/sys/diff"
)

// Disruption is what a step costs the workloads.
type Disruption string

// No process stops; named units or components do; the node drains and boots;
// the node drains and is gone.
const (
	Reload  Disruption = "reload"
	Restart Disruption = "restart"
	Reboot  Disruption = "reboot"
	Replace Disruption = "replace"
)

var disruptions = []Disruption{Reload, Restart, Reboot, Replace}

// ParseDisruption reads a disruption's name.
func ParseDisruption(text string) (Disruption, error) {
	if !slices.Contains(disruptions, Disruption(text)) {
		return "", fmt.Errorf("unknown disruption %q; use reload, restart, reboot or replace", text)
	}
	return Disruption(text), nil
}

// Exceeds reports whether d costs more than other.
func (d Disruption) Exceeds(other Disruption) bool {
	return slices.Index(disruptions, d) > slices.Index(disruptions, other)
}

// Action is the kind of a step.
type Action string

// Change is made in place; Mark sets labels and taints; Configure touches no node.
const (
	Add          Action = "add"
	Change       Action = "change"
	ReplaceNodes Action = "replace"
	Remove       Action = "remove"
	Mark         Action = "mark"
	Configure    Action = "configure"
)

// Plan is the list of steps that apply runs, in order.
type Plan struct {
	Cluster     string        `json:"cluster"`
	New         bool          `json:"new"`
	Steps       []Step        `json:"steps"`
	Unreachable []Unreachable `json:"unreachable,omitempty"`
	Warnings    []string      `json:"warnings,omitempty"`
}

// Step is one thing that happens to a pool, or to the cluster.
type Step struct {
	Action Action `json:"action"`
	Pool   string `json:"pool,omitempty"`
	// Subject names a step that is about no pool.
	Subject string   `json:"subject,omitempty"`
	Nodes   []string `json:"nodes,omitempty"`
	// Batch is how many nodes are worked on at once, after the first.
	Batch      int         `json:"batch,omitempty"`
	Disruption Disruption  `json:"disruption"`
	Restarts   []string    `json:"restarts,omitempty"`
	Drains     bool        `json:"drains,omitempty"`
	Reason     string      `json:"reason,omitempty"`
	Changes    []diff.Line `json:"changes,omitempty"`
}

// Unreachable is a node that could not be looked at.
type Unreachable struct {
	Node  string `json:"node"`
	Cause string `json:"cause"`
}

// IsEmpty reports whether the cluster is known to be as the spec has it.
func (p *Plan) IsEmpty() bool { return len(p.Steps)+len(p.Unreachable) == 0 }

// Limit refuses a plan that costs more than is allowed.
func (p *Plan) Limit(allowed Disruption) error {
	for _, step := range p.Steps {
		if step.Disruption.Exceeds(allowed) {
			return fmt.Errorf("%s needs a %s (%s), but --max-disruption is %s; nothing was changed", step.Pool+step.Subject, step.Disruption, step.Reason, allowed)
		}
	}
	return nil
}

// Count returns a number with its noun.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
