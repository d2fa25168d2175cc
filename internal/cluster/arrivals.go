package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"slipway/internal/cluster/rollout"
	"slipway/internal/node/protocol"
	"slipway/internal/node/systemd"
	"slipway/internal/provider"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

const groupTimeout = 20 * time.Minute

// awaitGroup calls welcome for each machine of a pool as it becomes Ready, until the group is
// full. known holds the machines not to wait for: true for those that count, false for those that go.
func (c *Cluster) awaitGroup(ctx context.Context, pool string, known map[string]bool, welcome func(*node) error) error {
	began := time.Now()
	var mu sync.Mutex
	var waiting []*node
	defer c.reporter.Done(pool, "")
	err := retry.For(ctx, groupTimeout, time.Second, func(ctx context.Context) error {
		wanted, err := c.cloud.Capacity(ctx, pool)
		if err != nil {
			return retry.Final(err)
		}
		machines, err := c.provider.List(ctx)
		if err != nil {
			return retry.Final(err)
		}
		waiting = nil
		for _, machine := range machines {
			if counts, isKnown := known[machine.Name]; machine.Pool == pool && (counts || !isKnown) {
				wanted--
				if !isKnown {
					waiting = append(waiting, &node{Machine: machine})
				}
			}
		}
		var pending error
		if wanted > 0 {
			c.reporter.Progress(pool, "waiting for its group to launch instances")
			pending = fmt.Errorf("the group of pool %s lacks %d instances; its activity history in AWS says why", pool, wanted)
		}
		if err := rollout.Each(waiting, func(n *node) error {
			err := c.checkArrival(ctx, n)
			if err == nil {
				err = retry.Final(welcome(n))
			}
			mu.Lock()
			defer mu.Unlock()
			if retry.IsFinal(err) {
				c.reporter.Done(n.Name, "")
				return err
			} else if err != nil {
				pending = fmt.Errorf("x %s did not join: %w", n.Name, err)
				return nil
			}
			known[n.Name] = true
			c.reporter.Done(n.Name, "Ready in "+pool+" after "+since(began))
			return nil
		}); err != nil {
			return retry.Final(err)
		}
		return pending
	})
	for _, n := range waiting {
		if !known[n.Name] {
			if c.reporter.Done(n.Name, ""); err != nil && ctx.Err() == nil && !n.seen.Enrolled {
				return fmt.Errorf("%w%s", err, c.firstBootLog(ctx, n))
			}
		}
	}
	return err
}

// checkArrival returns nil for a node that is Ready, and a final error for one that will not be.
func (c *Cluster) checkArrival(ctx context.Context, n *node) error {
	c.look(ctx, n)
	stage, err := "booting", n.unreachable
	switch report := n.seen.Report; {
	case err != nil:
	case !n.seen.Enrolled:
		stage, err = "asking to join", errors.New("it has not been admitted")
	case !n.isMember() && report.Phase == protocol.Failed:
		return retry.Final(fmt.Errorf("x %s failed: %s", n.Name, indented(report.Message)))
	case !n.isMember():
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
		c.reporter.Progress(n.Name, stage)
	}
	return err
}

func (c *Cluster) firstBootLog(ctx context.Context, n *node) string {
	ctx, cancel := context.WithTimeout(ctx, observeTimeout)
	defer cancel()
	var log bytes.Buffer
	_ = c.provider.Run(ctx, n.Machine, provider.Command{Args: []string{"journalctl", "--unit", systemd.FirstBootUnit, "--output", "cat", "--quiet", "--lines", "5"}, Stdout: &log})
	return process.Quote(log.String(), 5)
}
