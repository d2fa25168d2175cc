package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"

	"slipway/internal/artifact"
	"slipway/internal/backup"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/keys"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/config"
	"slipway/internal/config/spec"
	"slipway/internal/node/keyring"
	"slipway/internal/node/versions"
	"slipway/internal/state"
)

// OpenForRestore opens the cluster that a backup is of, even if its state is gone.
func OpenForRestore(ctx context.Context, options client.Options, from *backup.Backup, given *spec.Cluster) (*Cluster, error) {
	if given.Spec.Provider.EKS != nil {
		return nil, errHosted
	}
	if from.Cluster != given.Metadata.Name {
		return nil, fmt.Errorf("the backup is of another cluster, %s, not of %s; nothing was changed", from.Cluster, given.Metadata.Name)
	}
	record, err := options.Store.Load()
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
		record.UID, record.Defaults = from.UID, from.Defaults
	}
	if err != nil {
		return nil, err
	}
	if record.Kubernetes, err = versions.Parse(from.Kubernetes); err != nil {
		return nil, err
	}
	if record.Keyring, err = keys.KeyringOf(from.Keys, record.Keyring); err != nil {
		return nil, fmt.Errorf("the backup is damaged: %w", err)
	}
	return open(ctx, options, record, true, given)
}

// PlanRestore plans to make the control plane anew from a backup. An interrupted restore must be planned and run again.
func (c *Cluster) PlanRestore(ctx context.Context, from *backup.Backup, target *config.Target) (*Change, error) {
	record := c.client.Record()
	if target.Kubernetes.Minor != record.Kubernetes.Minor {
		return nil, fmt.Errorf("the backup is of Kubernetes %s, but the spec asks for %s; restore at the backup's version, and upgrade afterwards",
			from.Kubernetes, target.Kubernetes)
	}
	if err := plan.RefuseFixedFields(record, c.client.Applied(), target); err != nil {
		return nil, err
	}
	snapshot, err := artifact.FileOf(func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(from.Snapshot, 0, from.Snapshot.Size())), nil
	})
	if err != nil {
		return nil, err
	}
	seen, err := c.look(ctx, state.Restore)
	if err != nil {
		return nil, err
	}
	if ring, isEncrypted := record.Keyring[keyring.Encryption]; isEncrypted {
		target = target.WithKeys(target.Keyring.With(keyring.Encryption, ring)) // Whatever the spec says; the next apply follows that.
	}
	target.HoldCharts() // The backup has them, and their hooks have run.
	seen.Workloads = c.workloads(ctx, seen, seen.Nodes.Names())
	// From here on it is a new cluster, with some workers.
	c.client.Assume(func(record *state.Record) { record.Founded, record.Founder = false, "" })
	restore := plan.Restore{Snapshot: snapshot, Taken: from.Created, IsPlain: !record.Keyring.Has(keyring.Encryption) || record.Keyring[keyring.Encryption].Plain,
		Doomed: seen.Nodes.Where(func(n live.Node) bool { return !plan.OutlivesRestore(n, target) })}
	seen.Nodes = seen.Nodes.Where(func(n live.Node) bool { return plan.OutlivesRestore(n, target) })
	for i := range seen.Nodes {
		seen.Nodes[i].Object = nil
	}
	seen.Etcd = nil
	seen.Record, seen.NodeObjects, seen.APIDown = c.client.Record(), nil, errors.New("the cluster is being restored")
	change, err := c.planFor(ctx, state.Restore, target, seen, func() (*plan.Plan, error) { return plan.MakeRestore(target, seen, restore) })
	if err == nil {
		change.Origin.Command = "restore"
		change.NewKeys, err = keys.AfterRestore(c.client, from.Keys)
	}
	return change, err
}
