package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"slipway/internal/artifact"
	"slipway/internal/backup"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/provider"
	"slipway/internal/state"
)

// Restoration is a restore that has been checked and planned.
type Restoration struct {
	*Change
	cluster *Cluster
	backup  *backup.Backup
	doomed  []*node
}

// PlanRestore plans to make the control plane anew from a backup. It changes nothing.
func PlanRestore(ctx context.Context, store state.Store, from *backup.Backup, input *spec.Input, problems *problem.List, reporter Reporter) (*Restoration, error) {
	if input.Cluster.Spec.Provider.EKS != nil {
		return nil, errHosted
	}
	c, err := openForRestore(ctx, store, from, &input.Cluster, reporter)
	if err != nil {
		return nil, err
	}
	if c.record.Kubernetes, err = versions.Parse(from.Kubernetes); err != nil {
		return nil, err
	}
	target, err := c.Target(ctx, input, problems)
	if err != nil {
		return nil, err
	}
	if target.Kubernetes.Minor != c.record.Kubernetes.Minor {
		return nil, fmt.Errorf("the backup is of Kubernetes %s, but the spec asks for %s; restore at the backup's version, and upgrade afterwards", from.Kubernetes, target.Kubernetes)
	}
	if err := c.checkFixedFields(target); err != nil {
		return nil, err
	}
	o, err := c.observe(ctx)
	if err != nil {
		return nil, err
	}
	// Workers of another version could be newer than the control plane, so they go too.
	stays := func(n *node) bool {
		return !n.isControlPlane() && n.isMember() && n.seen.Revision.Kubernetes == target.Kubernetes.String()
	}
	restoration := &Restoration{cluster: c, backup: from, doomed: o.where(func(n *node) bool { return !stays(n) })}
	c.record.Founded, c.record.Founder = false, ""
	restoration.Change, err = c.planFor(ctx, target, &observed{nodes: o.where(stays), apiDown: errors.New("the cluster is being restored")})
	if err != nil {
		return nil, err
	}
	restoration.planStaleNodes()
	for _, n := range restoration.doomed {
		if n.Host != "" && n.unreachable != nil && slices.Contains(namesOf(restoration.members[n.Pool]), n.Name) {
			return nil, fmt.Errorf("%s cannot be made anew: %w; bring it back, or take it out of the spec; nothing was changed", n.Name, n.unreachable)
		}
	}
	if len(restoration.doomed) > 0 {
		restoration.warn("the restore destroys %v, and with them all that was written since %s", namesOf(restoration.doomed), from.Created.Format(time.RFC3339))
	}
	return restoration, nil
}

func openForRestore(ctx context.Context, store state.Store, from *backup.Backup, given *spec.Cluster, reporter Reporter) (*Cluster, error) {
	if from.Cluster != given.Metadata.Name {
		return nil, fmt.Errorf("the backup is of another cluster, %s, not of %s; nothing was changed", from.Cluster, given.Metadata.Name)
	}
	record, err := store.Load()
	switch {
	case err == nil && record.UID != from.UID:
		return nil, errors.New("the backup is of another cluster of the same name; delete this one first, if you mean to replace it")
	case errors.Is(err, state.ErrNotFound) && from.State != nil:
		// What a cloud's provider remembers is of stacks that are gone.
		if record, err = state.ParseRecord("the backup's state", from.State); err == nil && given.Spec.Provider.Cloud() != nil {
			record.Provider = nil
		}
	case errors.Is(err, state.ErrNotFound):
		record, err = state.NewRecord(from.Cluster), nil
		record.UID = from.UID
	}
	if err != nil {
		return nil, err
	}
	c, err := open(ctx, store, record, given, reporter)
	if err == nil {
		c.exists = true
	}
	return c, err
}

// Run restores the cluster. If it is interrupted, it must be run again.
func (s *Restoration) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c := s.cluster
	snapshot, err := artifact.FileOf(func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(s.backup.Snapshot, 0, s.backup.Snapshot.Size())), nil
	})
	if err != nil {
		return err
	}
	r := &run{Cluster: c, Change: s.Change, snapshot: artifact.Set{paths.SnapshotPath: snapshot}}
	c.record.Restoring = true
	if err := c.store.SaveKeys(s.backup.Keys); err != nil {
		return err
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	if err := s.clear(ctx); err != nil {
		return err
	}
	if err := r.layFoundation(ctx); err != nil {
		return err
	}
	if err := r.makeFirstMachines(ctx); err != nil {
		return err
	}
	// Workers that stayed must learn where the control plane is now, and register again.
	if err := rollout.Each(r.observed.nodes, func(n *node) error {
		if pool := r.target.Pool(n.Pool); pool != nil {
			defer r.reporter.Done(n.Name, "")
			return r.enrol(ctx, pool, n)
		}
		return nil
	}); err != nil {
		return err
	}
	return r.complete(ctx)
}

// clear also drops etcd data that outlived its machine.
func (s *Restoration) clear(ctx context.Context) error {
	var machines []provider.Machine
	for _, n := range s.doomed {
		machines = append(machines, n.Machine)
	}
	for _, n := range s.members[revision.ControlPlanePool] {
		if !slices.Contains(namesOf(s.doomed), n.Name) {
			machines = append(machines, n.wanted)
		}
	}
	return rollout.Each(machines, func(machine provider.Machine) error {
		return s.cluster.provider.Destroy(ctx, machine, provider.Removal{Force: true})
	})
}
