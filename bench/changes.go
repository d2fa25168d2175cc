package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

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

func (c *slipwayCluster) outage(ctx context.Context, work func() error) (float64, error) {
	kubeconfig, err := process.Run(c.command(ctx, "kubeconfig", "--name", "bench"))
	if err != nil {
		return 0, err
	}
	address, err := c.on(ctx, "control-plane-1", "hostname --ip-address")
	if err != nil {
		return 0, err
	}
	api, err := newProber(string(kubeconfig), address)
	if err != nil {
		return 0, err
	}
	return api.outage(ctx, c.timeline, work)
}

// runsWithGoodFlag is a script that succeeds once the API server's process has the flag.
const runsWithGoodFlag = "pgrep --full '^[^ ]*kube-apiserver .*--" + goodFlag + "=2h'"

func (c *slipwayCluster) changeFlag(ctx context.Context) error {
	c.flag = goodFlag
	outage, err := c.outage(ctx, func() error {
		_, _, err := c.apply(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := c.on(ctx, "control-plane-1", runsWithGoodFlag); err != nil {
		return fmt.Errorf("the API server lacks the flag: %w", err)
	}
	c.record("flag outage", outage)
	return nil
}

func (c *slipwayCluster) revert(ctx context.Context) error {
	broken := c.design
	broken.flag = badFlag
	var seconds float64
	outage, err := c.outage(ctx, func() (err error) {
		var output string
		if seconds, output, err = c.timed(ctx, broken, "apply", "--yes"); strings.Contains(output, "reverted after") && strings.Contains(output, "The cluster is healthy.") {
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

func (c *slipwayCluster) changeUnit(ctx context.Context) error {
	c.workers, c.unit = 3, 1
	if _, _, err := c.apply(ctx); err != nil {
		return err
	}
	c.unit = 2
	seconds, _, err := c.apply(ctx)
	if err != nil {
		return err
	}
	for _, node := range c.nodes()[1:] {
		if _, err := c.on(ctx, node, "grep -qz VERSION=2 /proc/$(systemctl show --value --property=MainPID sleeper)/environ"); err != nil {
			return fmt.Errorf("%s does not run the new unit: %w", node, err)
		}
	}
	c.record("unit change", seconds)
	return nil
}
