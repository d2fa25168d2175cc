// Package guard undoes a change whose agent cannot: it is frozen, it does not start, or the
// reboot hangs. A timer runs the guard as a new process, while a change is under way.
package guard

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"slipway/internal/agent"
	"slipway/internal/agent/records"
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

const (
	heartbeatPath = paths.RunDir + "/heartbeat"
	// agentSilence is how long a busy agent may show no sign of life; bootSilence, a shutdown or a boot.
	agentSilence, bootSilence = 20 * time.Second, 3 * time.Minute
)

func systemctl(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	output, err := process.Output(ctx, "systemctl", args...)
	return strings.TrimSpace(string(output)), err
}

// Beat shows the guard that the agent lives, for as long as lives says so.
// The first beat is late, so an agent that keeps crashing makes none.
func Beat(ctx context.Context, root records.Root, lives func() bool) {
	for retry.Sleep(ctx, 3*time.Second) && lives() {
		now := strconv.AppendInt(nil, time.Now().UnixNano(), 10)
		_ = os.WriteFile(root.Path(heartbeatPath), now, 0o600) // If this fails, the guard steps in.
	}
}

// beatsWithin compares beats and not times, as a change may set the clock.
func beatsWithin(ctx context.Context, root records.Root, limit time.Duration) bool {
	first, _ := os.ReadFile(root.Path(heartbeatPath))
	return retry.For(ctx, limit, 250*time.Millisecond, func(context.Context) error {
		if latest, _ := os.ReadFile(root.Path(heartbeatPath)); string(latest) == string(first) {
			return errors.New("no beat")
		}
		return nil
	}) == nil
}

// isInTransition reports whether the node is shutting down, or has not finished its boot.
func isInTransition(ctx context.Context) bool {
	state, _ := systemctl(ctx, "is-system-running") // It fails in every state but one.
	return slices.Contains([]string{"initializing", "starting", "maintenance", "stopping"}, state)
}

// Run is one round of the guard.
func Run(ctx context.Context, n *agent.Node) error {
	pending, err := n.Engine.Pending()
	if err != nil || pending == nil {
		return err
	}
	if beatsWithin(ctx, n.Root, agentSilence) || (isInTransition(ctx) && beatsWithin(ctx, n.Root, bootSilence-agentSilence)) {
		return nil
	}
	if pending, err = n.Engine.Pending(); err != nil || pending == nil || ctx.Err() != nil {
		return err
	}
	if pending.Reboots && isInTransition(ctx) {
		return forceReboot(ctx, n, pending.Aborted)
	}
	if pending.Rebooting {
		return reviveAgent(ctx, n, "the node did not reboot when it was told to")
	}
	state, _ := systemctl(ctx, "is-active", systemd.AgentUnit) // It fails for a unit that is not.
	return reviveAgent(ctx, n, fmt.Sprintf("the agent stopped working during the change: it was silent for %s, and %s was %s",
		agentSilence, systemd.AgentUnit, state))
}

// forceReboot tries once, so that a node which the change did not break does not reboot for ever.
func forceReboot(ctx context.Context, n *agent.Node, triedBefore bool) error {
	if triedBefore {
		return nil
	}
	jobs, _ := systemctl(ctx, "list-jobs", "--no-legend", "--full")
	cause := fmt.Sprintf("the reboot did not finish within %s%s", bootSilence, process.Quote(runningJobs(jobs), 3))
	log.Print(cause)
	if err := n.Engine.Abort(ctx, cause, true); err != nil {
		return err
	}
	_, err := systemctl(ctx, "reboot", "--force")
	return err
}

// runningJobs picks from the output of list-jobs, which ignores --state, those that the others wait for.
func runningJobs(list string) string {
	var running []string
	for line := range strings.Lines(list) {
		if fields := strings.Fields(line); len(fields) == 4 && fields[3] == "running" && fields[1] != systemd.GuardUnit {
			running = append(running, fmt.Sprintf("systemd waits for %s to %s", fields[1], fields[2]))
		}
	}
	return strings.Join(running, "\n")
}

func reviveAgent(ctx context.Context, n *agent.Node, cause string) error {
	log.Print(cause)
	// Each of these fails where the unit is not in the state that it ends.
	for _, args := range [][]string{{"thaw"}, {"stop", "--no-block"}, {"kill", "--kill-who=main", "--signal=KILL"}, {"stop"}, {"reset-failed"}} {
		_, _ = systemctl(ctx, append(args, systemd.AgentUnit)...)
	}
	err := n.Engine.Abort(ctx, cause, false)
	// What froze the agent may have frozen the balancer, which is the same program.
	_, _ = systemctl(ctx, "kill", "--signal=CONT", systemd.BalancerUnit)
	_, startErr := systemctl(ctx, "start", "--no-block", systemd.AgentUnit)
	return errors.Join(err, startErr)
}
