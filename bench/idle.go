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

// idleScript prints the CPU's clock ticks that the agent takes meanwhile, and those in a second.
// Then it prints the KiB that all of Slipway's processes have resident, and the same with each shared page counted once.
const idleScript = `pid=$(systemctl show --value --property=MainPID %s)
ticks() { read -ra stat </proc/$pid/stat && echo $((stat[13] + stat[14] + stat[15] + stat[16])); }
before=$(ticks)
sleep %d
echo $(($(ticks) - before)) $(getconf CLK_TCK)
own=$(find /proc/[0-9]*/exe -maxdepth 0 -lname '/opt/slipway/agents/*' 2>/dev/null | cut -d/ -f3)
for pid in $own; do cat /proc/$pid/status; done |
	awk '/^VmRSS/ { all += $2 } /^RssAnon/ { anon += $2 } /^RssFile/ && $2 > file { file = $2 } END { print all, anon + file }'
for pid in $own; do grep -E '^(Name|Rss)' /proc/$pid/status; done`

// idle records the worst of the nodes for the CPU, and of the workers for memory.
func (c *slipwayCluster) idle(ctx context.Context) error {
	var mu sync.Mutex
	seen := figures{}
	err := rollout.Each(c.nodes(), func(node string) error {
		output, err := c.on(ctx, node, fmt.Sprintf(idleScript, systemd.AgentUnit, idleSeconds))
		if err != nil {
			return err
		}
		c.timeline.note("idle on %s:\n%s", node, output)
		var ticks, perSecond, resident, sharedOnce float64
		if _, err := fmt.Sscan(output, &ticks, &perSecond, &resident, &sharedOnce); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		seen["agent CPU"] = append(seen["agent CPU"], 100*ticks/perSecond/idleSeconds)
		if strings.HasPrefix(node, "workers") {
			seen["worker memory"] = append(seen["worker memory"], resident/1024)
			seen["worker memory, shared once"] = append(seen["worker memory, shared once"], sharedOnce/1024)
		}
		return nil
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
