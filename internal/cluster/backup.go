package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"slipway/internal/backup"
	"slipway/internal/cluster/plan"
	"slipway/internal/node/paths"
	"slipway/internal/sys/diff"
)

// Backup writes etcd, the keys and the state to a file.
func (c *Cluster) Backup(ctx context.Context, path string, recipients []string) error {
	if c.IsHosted() {
		return errHosted
	}
	o, err := c.observe(ctx)
	if err != nil {
		return err
	}
	return c.backUp(ctx, o, recipients, func(_ string, write func(string) error) (string, error) { return path, write(path) })
}

func (c *Cluster) backUp(ctx context.Context, o *observed, recipients []string, keep func(name string, write func(path string) error) (string, error)) error {
	_, via, err := c.etcdMembers(ctx, o.controlPlane())
	if err != nil {
		return fmt.Errorf("cannot take a snapshot: %w", err)
	}
	contents := backup.Contents{Cluster: c.Name(), UID: c.record.UID, Kubernetes: via.seen.Revision.Kubernetes, Created: time.Now().UTC()}
	if contents.Keys, err = c.store.Keys(); err != nil {
		return err
	}
	if contents.State, err = json.Marshal(c.record); err != nil {
		return err
	}
	if c.applied.Backup != nil {
		recipients = slices.Concat(recipients, c.applied.Backup.Recipients)
	}
	c.reporter.Progress(c.Name(), "taking a snapshot")
	path, err := keep(contents.FileName(), func(path string) error {
		return backup.Write(path, contents, recipients, func(w io.Writer) error {
			return c.call(ctx, via.Machine, paths.AgentPath, nil, w, "snapshot")
		})
	})
	if err != nil {
		c.reporter.Done(c.Name(), "")
		return fmt.Errorf("no backup was written to %s, which stays as it was: %w", path, err)
	}
	c.reporter.Done(c.Name(), "backed up to "+path)
	return nil
}

// planSnapshot comes before the first node of an upgrade, while all is of the old version.
func (p planner) planSnapshot() {
	if inForce := p.observed.versionsInForce(); len(inForce) != 1 || inForce[0] == p.target.Kubernetes || p.New || p.IsHosted() {
		return
	}
	step := plan.Step{Action: plan.Configure, Subject: "backup", Disruption: plan.Reload, Changes: []diff.Line{{Op: diff.Plus, What: "snapshot of etcd", Note: "kept with the state"}}}
	p.add(step, func(r *run, ctx context.Context) error {
		return r.backUp(ctx, r.observed, nil, r.store.KeepSnapshot)
	})
}

// keepLastSnapshot is for a cluster on EC2 whose machines are about to stop or go.
func (c *Cluster) keepLastSnapshot(ctx context.Context) {
	if c.applied.Provider.AWS == nil || !c.record.Founded || c.cloud.Stopped() {
		return
	}
	o, err := c.observe(ctx)
	if err == nil {
		err = c.backUp(ctx, o, nil, c.store.KeepSnapshot)
	}
	if err != nil {
		c.reporter.Warn(err.Error())
	}
}
