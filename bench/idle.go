package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"slipway/internal/cluster/rollout"
	"slipway/internal/node/systemd"
)

// idleSeconds is the longest pause in an agent's background work.
const idleSeconds = 30

// idleScript prints the CPU's clock ticks that a unit's process takes meanwhile, those in a second, and its status.
const idleScript = `pid=$(systemctl show --value --property=MainPID %s)
ticks() { read -ra stat </proc/$pid/stat && echo $((stat[13] + stat[14] + stat[15] + stat[16])); }
before=$(ticks)
sleep %d
echo $(($(ticks) - before)) $(getconf CLK_TCK)
cat /proc/$pid/status`

// idle records the worst of the nodes.
func (c *slipwayCluster) idle(ctx context.Context) error {
	var mu sync.Mutex
	seen := figures{}
	err := rollout.Each(c.nodes(), func(node string) error {
		return rollout.Each([]string{systemd.AgentUnit, systemd.BalancerUnit}, func(unit string) error {
			output, err := c.on(ctx, node, fmt.Sprintf(idleScript, unit, idleSeconds))
			if err != nil {
				return err
			}
			var ticks, perSecond float64
			if _, err := fmt.Sscan(output, &ticks, &perSecond); err != nil {
				return err
			}
			memory, err := memoryIn(output, "VmRSS")
			cpu := 100 * ticks / perSecond / idleSeconds
			c.timeline.note("%s on %s: %s MiB, %s %% of a core\n%s", unit, node, format(memory), format(cpu), output)
			mu.Lock()
			defer mu.Unlock()
			if unit == systemd.AgentUnit {
				seen["agent memory"], seen["agent CPU"] = append(seen["agent memory"], memory), append(seen["agent CPU"], cpu)
			} else {
				seen["balancer memory"] = append(seen["balancer memory"], memory)
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	for figure, values := range seen {
		c.record(figure, slices.Max(values))
	}
	return nil
}

// memoryIn reads a field of a process's status, in MiB.
func memoryIn(status, field string) (float64, error) {
	_, rest, _ := strings.Cut(status, field+":")
	var kibibytes float64
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return 0, fmt.Errorf("the process's status has no %s", field)
	}
	return kibibytes / 1024, nil
}
