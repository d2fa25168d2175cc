package plan

import (
	"fmt"
	"slices"
	"strings"

	"slipway/internal/effect"
	"slipway/internal/node/protocol"
)

// Disruption is what a step costs the workloads.
type Disruption string

// No process stops; named ones do; nodes drain and boot; nodes, their pods or stored data go.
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

// raise makes the step cost at least so much. The first reason for its cost stands.
func (s *Step) raise(to Disruption, reason string) {
	if to.Exceeds(s.Disruption) {
		s.Disruption, s.Reason = to, reason
	}
}

// allow makes the step say all that a limit lets a node do.
func (s *Step) allow(limit protocol.Limit) {
	s.Restarts = limit.Union(protocol.Limit{Restarts: s.Restarts}).Restarts
	s.Drains = s.Drains || limit.Drain
	switch {
	case limit.Reboot:
		s.raise(Reboot, "a file changes that is read only at boot")
	case s.Disruption.Exceeds(Restart):
	case len(s.Restarts) > 0:
		s.Disruption, s.Reason = Restart, "files of "+strings.Join(s.Restarts, ", ")+" change"
	case limit.Stops:
		s.raise(Restart, "a unit stops")
	case limit.Drain:
		s.raise(Restart, "its pods move")
	default:
		s.raise(Reload, "no process stops")
	}
}

// Limits are what the user allows.
type Limits struct {
	MaxDisruption Disruption
	NoOneWay      bool
}

// Restrict refuses a plan that goes beyond the limits. A step for nodes that were not
// seen only says the most that they may do, so it is held to the limits instead.
func (p *Plan) Restrict(limits Limits) error {
	for i := range p.Steps {
		step := &p.Steps[i]
		step.holdTo(limits.MaxDisruption)
		if step.Disruption.Exceeds(limits.MaxDisruption) {
			return fmt.Errorf("%s needs a %s (%s), but --max-disruption is %s; nothing was changed", step.name(), step.Disruption, step.Reason,
				limits.MaxDisruption)
		}
		if i := slices.IndexFunc(step.Changes, func(line effect.Effect) bool { return line.OneWay }); i >= 0 && limits.NoOneWay {
			line := step.Changes[i]
			return fmt.Errorf("%s has a change that cannot be undone (%s %s), and --no-one-way is given; nothing was changed", step.name(), line.Op, line.What)
		}
	}
	return nil
}

func (s *Step) holdTo(most Disruption) {
	if !s.Disruption.Exceeds(most) {
		return
	}
	switch work := s.Work.(type) {
	case LeaveOrders:
		work.Limit = protocol.Limit{}
		s.Work, s.Disruption, s.Reason = work, Reload, ""
	case LaunchNodes:
		if len(s.Nodes) == 0 {
			work.CatchUp = protocol.Limit{}
			s.Work, s.Disruption, s.Reason, s.Restarts, s.Drains = work, Reload, "", nil, false
		}
	}
}
