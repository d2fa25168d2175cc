package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
)

func (r *run) takeSnapshot(ctx context.Context, work plan.TakeSnapshot) error {
	_, _, err := r.KeepNew(ctx, r.Seen.Nodes)
	return r.unlessExcused(ctx, err, work.MayFail)
}

// unlessExcused judges the failure of a backup that comes before a change.
func (r *run) unlessExcused(ctx context.Context, err error, mayFail bool) error {
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case mayFail:
		r.Warn(err.Error())
		return nil
	default:
		return nothingChanged(err)
	}
}

func nothingChanged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; nothing was changed", err)
}

func (r *run) keepBackups(ctx context.Context, work plan.KeepBackups) error {
	if work.NoQuorum && slices.ContainsFunc(r.EtcdViews(ctx, work.Members), live.EtcdView.IsHealthy) {
		return errors.New("etcd has got its quorum back since the plan was made; nothing was changed")
	}
	key, err := r.BackupKey()
	if err != nil { // The cluster's keys are lost, and these are about to take their place.
		key = r.NewKeys.BackupRecipient()
	}
	if r.Source != nil {
		if _, err := r.Keep(r.Source, r.Source.FileName(), key); err != nil {
			return nothingChanged(err)
		}
	}
	discarded := r.Discarded
	if discarded == nil {
		return nil
	}
	if discarded.Snapshot == nil {
		if discarded, err = r.Snapshot(ctx, work.Members, discarded.Contents, ""); err != nil {
			return r.unlessExcused(ctx, err, work.MayFail)
		}
		defer discarded.Close()
	}
	_, err = r.Keep(discarded, discarded.DiscardedName(), key)
	return nothingChanged(err)
}

// brief comes after a failure too, as the state may have changed. Nothing is said of a node that has just been named.
func (r *run) brief(ctx context.Context, failure error) {
	if !r.Record().Founded {
		return
	}
	if err := r.Brief(ctx, r.nodes.where(node.IsJoined).live()); err != nil && failure == nil {
		r.Warn(err.Error())
		r.needsLook.Store(true)
	}
}
