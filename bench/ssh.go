package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"slipway/test/sshbed"
)

// sshHosts times a cluster on hosts that have nothing but sshd, and then one more worker.
func (b *bench) sshHosts(ctx context.Context) (err error) {
	bed := &sshbed.Bed{Engine: cmp.Or(os.Getenv("SLIPWAY_ENGINE"), "podman"), Repository: ".", Network: "slipway-bench", Prefix: "10.214.99."}
	defer func() {
		if bed.Containers != nil {
			err = errors.Join(err, bed.Close(context.WithoutCancel(ctx)))
		}
	}()
	return b.withCluster(ctx, "ssh", design{}, func(c *slipwayCluster) error {
		bed.Dir = c.home
		if err := bed.Start(ctx); err != nil {
			return err
		}
		for _, step := range []struct {
			figure string
			hosts  int
		}{{"ssh create", 3}, {"ssh add", 4}} {
			for len(c.hosts) < step.hosts {
				address, err := bed.Add(ctx, 10+len(c.hosts))
				if err != nil {
					return err
				}
				c.hosts, c.workers = append(c.hosts, address), len(c.hosts)
			}
			seconds, _, err := c.apply(ctx)
			if err != nil {
				return err
			}
			c.record(step.figure, seconds)
		}
		return nil
	})
}
