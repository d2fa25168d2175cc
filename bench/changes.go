package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"slipway/internal/agent/health"
	"slipway/internal/node/paths"
	"slipway/internal/sys/process"
)

func (c *slipwayCluster) create(ctx context.Context) error {
	seconds, output, err := c.apply(ctx)
	if err != nil {
		return err
	}
	if strings.Contains(output, "building the node") {
		return errors.New("it built a node image, so it does not run the baseline's; mend nodeStore")
	}
	c.record("create", seconds)
	return nil
}

func (c *slipwayCluster) plan(ctx context.Context) error {
	seconds, _, err := average(func() error {
		_, _, err := c.timed(ctx, c.design, "plan", "--detailed-exitcode")
		return err
	})
	if err == nil {
		c.record("plan", seconds)
	}
	return err
}

func (c *slipwayCluster) prober(ctx context.Context) (*prober, error) {
	kubeconfig, err := process.Run(c.command(ctx, "kubeconfig", "--name", "bench"))
	if err != nil {
		return nil, err
	}
	address, err := c.on(ctx, "control-plane-1", "hostname --ip-address")
	if err != nil {
		return nil, err
	}
	return newProber(string(kubeconfig), address)
}

// runsWithGoodFlag is a script that succeeds once the API server's process has the flag.
const runsWithGoodFlag = "pgrep --full '^[^ ]*kube-apiserver .*--" + goodFlag + "=2h'"

func (c *slipwayCluster) changeFlag(ctx context.Context) error {
	api, err := c.prober(ctx)
	if err != nil {
		return err
	}
	c.flag = goodFlag
	apply := func() error {
		_, _, err := c.apply(ctx)
		return err
	}
	lost, err := api.downtime(ctx, c.timeline, apply, func(address string) error {
		_, err := c.on(ctx, "workers-1", paths.AgentPath+" await-dns "+address)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := c.on(ctx, "control-plane-1", runsWithGoodFlag); err != nil {
		return fmt.Errorf("the API server lacks the flag: %w", err)
	}
	c.record("flag outage", lost.api)
	c.record("flag until a Service", lost.services)
	return nil
}

func (c *slipwayCluster) revert(ctx context.Context) error {
	api, err := c.prober(ctx)
	if err != nil {
		return err
	}
	broken := c.design
	broken.flag = badFlag
	var seconds float64
	outage, err := api.outage(ctx, c.timeline, func() (err error) {
		var output string
		if seconds, output, err = c.timed(ctx, broken, "apply", "--yes"); strings.Contains(output, "reverted after") &&
			strings.Contains(output, "The cluster is healthy.") {
			return nil
		}
		return errors.Join(errors.New("the flag was not reverted"), err)
	})
	if err == nil {
		c.record("revert", seconds)
		c.record("revert outage", outage)
	}
	return err
}

// changeOneNode times all of `apply` for a file, which has no soak, and for a unit. It records the worse.
func (c *slipwayCluster) changeOneNode(ctx context.Context) error {
	c.workers = 1
	c.file++
	c.unit++
	if _, _, err := c.apply(ctx); err != nil {
		return err
	}
	c.file++
	forFile, _, err := c.apply(ctx)
	if err != nil {
		return err
	}
	c.unit++
	forUnit, _, err := c.apply(ctx)
	if err != nil {
		return err
	}
	if err := c.verifyWorkers(ctx); err != nil {
		return err
	}
	c.record("change of a file", forFile)
	c.record("change of a unit", forUnit)
	c.record("change", max(forFile, forUnit-health.Settle.Seconds()))
	return nil
}

// verifyWorkers fails unless each has the design's file, and runs its unit.
func (c *slipwayCluster) verifyWorkers(ctx context.Context) error {
	inForce := fmt.Sprintf("grep -qx %d %s; grep -qz VERSION=%d /proc/$(systemctl show --value --property=MainPID sleeper)/environ",
		c.file, plainFile, c.unit)
	for _, node := range c.nodes()[1:] {
		if _, err := c.on(ctx, node, inForce); err != nil {
			return fmt.Errorf("%s lacks the new file or unit: %w", node, err)
		}
	}
	return nil
}

// repeatedFlag changes a flag six times in a row. Each restart of the API server lengthens its clients' back-off.
func (b *bench) repeatedFlag(ctx context.Context) error {
	return b.withCluster(ctx, "repeat", design{workers: 2}, func(c *slipwayCluster) error { return c.repeatFlag(ctx) })
}

func (c *slipwayCluster) repeatFlag(ctx context.Context) error {
	if _, _, err := c.apply(ctx); err != nil {
		return err
	}
	c.flag = goodFlag
	var times []float64
	for range 6 {
		c.hours++
		seconds, output, err := c.apply(ctx)
		if err != nil {
			return err
		}
		if !strings.Contains(output, "restart kube-apiserver") || strings.Contains(output, "need a look") {
			return fmt.Errorf("that was no clean restart:%s", process.Quote(output, 10))
		}
		times = append(times, seconds)
	}
	c.record("first flag", times[0])
	c.record("repeated flag", slices.Max(times[1:]))
	return nil
}

func (c *slipwayCluster) statusAndCheck(ctx context.Context) error {
	for _, command := range []string{"status", "check"} {
		seconds, _, err := average(func() error {
			_, _, err := c.timed(ctx, c.design, command)
			return err
		})
		if err != nil {
			return err
		}
		c.record(command, seconds)
	}
	return nil
}

// rotation times every stage of a new CA.
func (b *bench) rotation(ctx context.Context) error {
	return b.withCluster(ctx, "rotate", design{members: 3, workers: 1}, func(c *slipwayCluster) error {
		if _, _, err := c.apply(ctx); err != nil {
			return err
		}
		seconds, _, err := c.timed(ctx, c.design, "rotate", "ca", "--yes")
		if err == nil {
			c.record("rotate ca", seconds)
		}
		return err
	})
}
