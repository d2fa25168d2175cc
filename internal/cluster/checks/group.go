package checks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
	"slipway/internal/sys/retry"
	"slipway/internal/sys/text"
)

const groupTimeout = 20 * time.Minute

// arrival is one look at a machine that a group has launched. err is nil once it is Ready.
type arrival struct {
	live.Node
	err error
}

// AwaitGroup calls arrived for each machine of a pool as it becomes Ready, until the group is
// full. known holds the machines not to wait for: true for those that count, false for those that go.
func (c Checker) AwaitGroup(ctx context.Context, pool string, known map[string]bool, arrived func(live.Node) error) error {
	began := time.Now()
	var waiting []arrival
	defer c.Done(pool, "")
	err := retry.For(ctx, groupTimeout, time.Second, func(ctx context.Context) error {
		machines, missing, err := c.newMachines(ctx, pool, known)
		if err != nil {
			return retry.Final(err)
		}
		var pending error
		if missing > 0 {
			c.Progress(pool, "waiting for its group to launch instances")
			pending = fmt.Errorf("the group of pool %s lacks %d instances; its activity history in AWS says why", pool, missing)
		}
		waiting = rollout.Map(machines, func(machine provider.Machine) arrival {
			n := observe.Node(ctx, c.Client, machine)
			if err := c.checkArrival(ctx, n); err != nil {
				return arrival{n, err}
			}
			return arrival{n, retry.Final(arrived(n))}
		})
		var failures error
		for _, a := range waiting {
			switch {
			case a.err == nil:
				known[a.Name] = true
				c.Done(a.Name, "Ready in "+pool+" after "+text.Since(began))
			case retry.IsFinal(a.err):
				failures = errors.Join(failures, a.err)
			default:
				pending = fmt.Errorf("x %s did not join: %w", a.Name, a.err)
			}
		}
		if failures != nil {
			return retry.Final(failures)
		}
		return pending
	})
	log := ""
	for _, a := range waiting {
		if a.err == nil {
			continue
		}
		c.Done(a.Name, "")
		if err != nil && log == "" && !a.Seen.Enrolled {
			log = c.firstBootLog(ctx, a.Machine)
		}
	}
	if log != "" {
		return fmt.Errorf("%w%s", err, log)
	}
	return err
}

// newMachines returns a pool's machines that are not known, and how many more its group has yet to launch.
func (c Checker) newMachines(ctx context.Context, pool string, known map[string]bool) (found []provider.Machine, missing int, err error) {
	if missing, err = c.Backend.Groups.Capacity(ctx, pool); err != nil {
		return nil, 0, err
	}
	machines, err := c.Machines(ctx)
	for _, machine := range machines {
		counts, isKnown := known[machine.Name]
		if machine.Pool != pool || (isKnown && !counts) {
			continue
		}
		missing--
		if !isKnown {
			found = append(found, machine)
		}
	}
	return found, missing, err
}

// checkArrival returns nil for a node that is Ready, and a final error for one that will not be.
func (c Checker) checkArrival(ctx context.Context, n live.Node) error {
	stage, err := "booting", n.Cause
	switch report := n.Seen.Report; {
	case err != nil:
	case !n.Seen.Enrolled:
		stage, err = "asking to join", errors.New("it has not been admitted")
	case !n.IsJoined() && report.Phase == protocol.Failed:
		return retry.Final(fmt.Errorf("x %s failed: %s", n.Name, text.Indent(report.Message)))
	case !n.IsJoined():
		stage, err = report.Message, errors.New("its first boot has not finished: "+report.Message)
	default:
		if err = bootState(n); retry.IsFinal(err) {
			return retry.Final(fmt.Errorf("x %s did not come up: %s", n.Name, err.Error()))
		}
		stage = "waiting to be Ready"
		if err == nil {
			err = c.checkReady(ctx, n)
		}
	}
	if err != nil && stage != "" {
		c.Progress(n.Name, stage)
	}
	return err
}

func (c Checker) firstBootLog(ctx context.Context, machine provider.Machine) string {
	ctx, cancel := context.WithTimeout(ctx, observe.Timeout)
	defer cancel()
	return c.Agent(machine).FirstBootLog(ctx)
}
