package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"slipway/internal/artifact"
	"slipway/internal/backup"
	"slipway/internal/cluster/catalog"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/keys"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/config"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/keyring"
	"slipway/internal/node/paths"
	"slipway/internal/node/versions"
	"slipway/internal/state"
)

// Restore says what to restore, and how.
type Restore struct {
	// From may be nil if Latest is set, and the state is there.
	From *catalog.Found
	// Latest has the data of a member that is left take its place, if the quorum is lost and that is no older.
	Latest bool
	// OldKeys brings back the backup's keys, even those that were rotated out.
	OldKeys bool
	// Input is the spec. With a Recording, it reads its files from that.
	Input     *spec.Input
	Recording *resolve.Recording
	Problems  *problem.List
}

// PlannedRestore is a change, with the cluster that it is for. The caller closes it.
type PlannedRestore struct {
	*Cluster
	Change *Change
	// From is what is restored. Survivor names the member whose data that is, if it is one's.
	From     *catalog.Found
	Survivor string

	how  Restore
	seen *live.Cluster
	// hasState is unset if the record is the backup's.
	hasState bool
	// salvaged is nil if no member's data was read.
	salvaged *backup.Backup
}

// Close frees what a member has sent.
func (r *PlannedRestore) Close() {
	if r.salvaged != nil {
		r.salvaged.Close()
	}
}

// ReadsRetiredKey reports whether the last stage of a rotation of the encryption key must follow.
func (r *PlannedRestore) ReadsRetiredKey() bool {
	return keys.ReadsRetiredKey(r.client.Record().Keyring)
}

// PlanRestore plans to make the control plane anew, even if the state is gone. An interrupted restore must be planned and run again.
func PlanRestore(ctx context.Context, options client.Options, how Restore) (_ *PlannedRestore, err error) {
	r := &PlannedRestore{From: how.From, how: how}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	if err := r.open(ctx, options); err != nil {
		return nil, err
	}
	if r.seen, err = r.look(ctx, state.Restore); err != nil {
		return nil, err
	}
	restore := plan.Restore{Destroyed: r.seen.Nodes.Where(live.Node.IsControlPlane)}
	discarded, err := r.lookAtMembers(ctx, &restore)
	if err != nil {
		return nil, err
	}
	restored, err := r.keysAfter()
	if err != nil {
		return nil, err
	}
	// This needs the API, which takes the present keys.
	r.seen.Workloads = r.workloads(ctx, r.seen, r.seen.Nodes.Names())
	target, err := r.targetUnder(ctx, restored.Keyring)
	if err != nil {
		return nil, err
	}
	if err := r.describe(&restore, restored); err != nil {
		return nil, err
	}
	seen := r.asNewCluster()
	if r.Change, err = r.planFor(ctx, state.Restore, target, seen, func() (*plan.Plan, error) { return plan.MakeRestore(target, seen, restore) }); err != nil {
		return nil, err
	}
	r.Change.Origin.Command, r.Change.NewKeys, r.Change.Discarded = "restore", restored.Keys, discarded
	if restore.KeepsCopy {
		r.Change.Source = r.From.Backup
	}
	return r, nil
}

func (r *PlannedRestore) open(ctx context.Context, options client.Options) error {
	given := &r.how.Input.Cluster
	if given.Spec.Provider.EKS != nil {
		return errHosted
	}
	record, err := options.Store.Load()
	r.hasState = err == nil
	if r.From != nil && (r.hasState || errors.Is(err, state.ErrNotFound)) {
		record, err = r.laterRecord(record, given)
	}
	if err != nil {
		return err
	}
	if r.how.Recording != nil {
		given.Spec = *client.Relocate(options.Store, &given.Spec, r.how.Recording.Locate)
	}
	r.Cluster, err = open(ctx, options, record, true, given)
	return err
}

// laterRecord returns the backup's state if present is nil, or an older copy.
func (r *PlannedRestore) laterRecord(present *state.Record, given *spec.Cluster) (record *state.Record, err error) {
	from := r.From
	if from.Cluster != given.Metadata.Name {
		return nil, fmt.Errorf("the backup is of another cluster, %s, not of %s; nothing was changed", from.Cluster, given.Metadata.Name)
	}
	if present != nil && present.UID != from.UID {
		return nil, errors.New("the backup is of another cluster of the same name; delete this one first, if you mean to replace it")
	}
	record = state.NewRecord(from.Cluster)
	record.UID, record.Defaults, record.Created = from.UID, from.Defaults, time.Time{}
	if from.State != nil {
		if record, err = state.ParseRecord("the backup's state", from.State); err != nil {
			return nil, err
		}
	}
	if present != nil && (from.State == nil || present.Sequence == 0 || present.Sequence >= record.Sequence) {
		present.Revoke(record.Revoked...)
		return present, nil
	}
	r.hasState = false
	// What a cloud's provider remembers is of stacks that may be gone.
	if given.Spec.Provider.Cloud() != nil {
		record.Provider = cmp.Or(present, &state.Record{}).Provider
	}
	return record, nil
}

// lookAtMembers decides what becomes of the data that the control plane has now. It returns what is thrown away, if anything is.
func (r *PlannedRestore) lookAtMembers(ctx context.Context, restore *plan.Restore) (discarded *backup.Backup, err error) {
	members := r.seen.Nodes.ControlPlane()
	restore.Keep = plan.KeepBackups{Members: members, MayFail: !r.seen.HasAPI()}
	// After an interrupted restore, what there was has been kept already.
	if len(members) == 0 || !r.seen.Record.Founded {
		return nil, r.needBackup()
	}
	contents, err := r.client.Contents()
	if (err != nil || !r.hasState) && r.From != nil {
		contents, err = r.From.Contents, nil
	}
	if err != nil {
		return nil, err
	}
	if r.seen.HasQuorum() {
		restore.Discards = true
		return &backup.Backup{Contents: contents}, r.needBackup()
	}
	survivor, err := r.salvage(ctx, members, contents)
	if r.salvaged == nil {
		if err != nil && r.how.Latest {
			return nil, fmt.Errorf("%w\nto go without that data, name a backup of slipway backup list; nothing was changed", err)
		} else if err != nil {
			r.client.Warn(err.Error())
		}
		return nil, r.needBackup()
	}
	restore.Keep.NoQuorum = true
	isNewest := r.From == nil || revisionOf(r.salvaged) >= revisionOf(r.From.Backup)
	if isNewest && r.how.Latest {
		r.Survivor, r.From = survivor, &catalog.Found{Backup: r.salvaged, Source: "the data of " + survivor, Name: r.salvaged.FileName()}
		return nil, nil
	}
	if isNewest {
		r.client.Warn(survivor + " has later data than this backup; slipway restore latest would lose none of it")
	}
	restore.Discards = true
	return r.salvaged, nil
}

func (r *PlannedRestore) needBackup() error {
	if r.From == nil {
		return fmt.Errorf("%w of %s; name a file", catalog.ErrNone, r.Name())
	}
	return nil
}

// targetUnder compiles the spec for the backup's version, and for other keys than the state has yet.
func (r *PlannedRestore) targetUnder(ctx context.Context, rings keyring.Keyring) (*config.Target, error) {
	version, err := versions.Parse(r.From.Kubernetes)
	if err != nil {
		return nil, err
	}
	running := r.replaying(ctx, r.how.Recording)
	if running.Kubernetes.Minor != version.Minor {
		running.Etcd = "" // It goes with the other minor.
		if then, err := state.ParseRecord("the backup's state", r.From.State); err == nil && then.Kubernetes.Minor == version.Minor {
			running.Etcd = then.Etcd
		}
	}
	running.Kubernetes, running.Keyring = version, rings
	target, err := config.For(ctx, running, r.how.Input, r.how.Problems)
	if err != nil {
		return nil, err
	}
	if target.Kubernetes.Minor != version.Minor {
		return nil, fmt.Errorf("the backup is of Kubernetes %s, but the spec asks for %s; restore at the backup's version, and upgrade afterwards",
			version, target.Kubernetes)
	}
	if err := plan.RefuseFixedFields(r.client.Record(), r.client.Applied(), target); err != nil {
		return nil, err
	}
	if ring, isEncrypted := rings[keyring.Encryption]; isEncrypted {
		target = target.WithKeys(target.Keyring.With(keyring.Encryption, ring)) // Whatever the spec says; the next apply follows that.
	}
	target.HoldCharts() // The backup has them, and their hooks have run.
	// From here on it is a new cluster, with some workers.
	r.client.Assume(func(record *state.Record) {
		record.Founded, record.Founder, record.Kubernetes, record.Keyring = false, "", version, rings
	})
	return target, nil
}

// describe tells the planner of the backup.
func (r *PlannedRestore) describe(restore *plan.Restore, restored keys.Restored) error {
	var revoked strings.Builder
	for _, revocation := range r.client.Record().Revoked {
		if revocation.Binding != "" {
			fmt.Fprintln(&revoked, revocation.Binding)
		}
	}
	restore.Files = artifact.Set{}
	for path, open := range map[string]func() io.Reader{
		paths.SnapshotPath: r.From.Reader,
		paths.RevokedPath:  func() io.Reader { return strings.NewReader(revoked.String()) },
	} {
		file, err := artifact.FileOf(func() (io.ReadCloser, error) { return io.NopCloser(open()), nil })
		if err != nil {
			return err
		}
		restore.Files[path] = file
	}
	then, _ := r.From.Keys.Keyring() // keysAfter has read it.
	restore.IsPlain = !then.Has(keyring.Encryption) || then[keyring.Encryption].Plain
	restore.NewerKeys, restore.ReadsRetiredKey = restored.Newer, keys.ReadsRetiredKey(restored.Keyring)
	restore.Name, restore.Taken, restore.Survivor = r.From.Name, r.From.Created, r.Survivor
	restore.KeepsCopy = r.From.Name != "" && !r.From.IsInState
	return nil
}

// asNewCluster returns what was seen, without the control plane and all that it knew.
func (r *PlannedRestore) asNewCluster() *live.Cluster {
	seen := *r.seen
	seen.Nodes = seen.Nodes.Where(func(n live.Node) bool { return !n.IsControlPlane() })
	for i := range seen.Nodes {
		seen.Nodes[i].Object = nil
	}
	seen.Record, seen.NodeObjects, seen.Etcd, seen.APIDown = r.client.Record(), nil, nil, errors.New("the cluster is being restored")
	return &seen
}
