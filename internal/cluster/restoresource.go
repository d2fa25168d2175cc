package cluster

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"k8s.io/client-go/util/cert"

	"slipway/internal/backup"
	"slipway/internal/cluster/catalog"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/keys"
	"slipway/internal/cluster/live"
	"slipway/internal/config/resolve"
	"slipway/internal/node/keyring"
	"slipway/internal/node/protocol"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
)

// Where a restore gets its data, its keys and its spec.

// FindBackup opens what a user has named. For Latest it takes the backup of an interrupted restore, and returns nil
// if there is none but the cluster has its state: a member may have the data.
func FindBackup(ctx context.Context, shelves catalog.Catalog, what string) (*catalog.Found, error) {
	record, err := shelves.Store.Load()
	if err != nil || what != catalog.Latest {
		return shelves.Open(ctx, what)
	}
	if interrupted := record.Restoring(); interrupted != nil && interrupted.Backup != "" {
		return shelves.Open(ctx, interrupted.Backup)
	}
	found, err := shelves.Open(ctx, what)
	if errors.Is(err, catalog.ErrNone) {
		return nil, nil //nolint:nilnil // As above.
	}
	return found, err
}

// RecordingFor returns the spec for a restore that is given none: the last applied one, if that is of the backup's version, and else the backup's.
// store and from may each be nil.
func RecordingFor(store client.Store, from *catalog.Found) (*resolve.Recording, error) {
	if store != nil {
		if record, err := store.Load(); err == nil && (from == nil || (record.UID == from.UID && isOfMinor(from.Kubernetes, record.Kubernetes))) {
			if recording, err := readRecording(store, record.Input); err == nil {
				return recording, nil
			}
		}
	}
	if from == nil || from.Input == nil {
		return nil, errors.New("neither the state nor the backup holds the spec's files; name the spec with -f")
	}
	return resolve.UnpackRecording("the spec in "+from.Source, from.Input)
}

func isOfMinor(version string, other versions.Kubernetes) bool {
	parsed, _ := versions.Parse(version) // The restore says what is wrong with it.
	return parsed.Minor == other.Minor
}

// salvage reads the members of an etcd that has no quorum, and keeps the latest of their data. It returns that member's name.
func (r *PlannedRestore) salvage(ctx context.Context, members live.Nodes, contents backup.Contents) (survivor string, troubles error) {
	for _, n := range members {
		r.client.Progress(n.Name, "reading what its etcd has")
		made := &backup.Backup{Contents: contents}
		made.Kubernetes, made.Created = n.Seen.Revision.Kubernetes, time.Now().UTC()
		var err error
		made.Snapshot, err = backup.Spool("", func(w io.Writer) error { return r.client.Agent(n.Machine).Salvage(ctx, w) })
		r.client.Done(n.Name, "")
		switch {
		case errors.Is(err, protocol.ErrNoEtcdData):
		case err != nil:
			troubles = errors.Join(troubles, fmt.Errorf("the data of etcd on %s cannot be read: %w", n.Name, err))
		case r.salvaged != nil && revisionOf(r.salvaged) >= revisionOf(made):
			made.Close()
		default:
			r.Close()
			survivor, r.salvaged = n.Name, made
		}
	}
	return survivor, troubles
}

// revisionOf takes a snapshot that cannot be read for the oldest.
func revisionOf(b *backup.Backup) int64 {
	revision, _ := b.Revision()
	return revision
}

// keysAfter returns those that the restored cluster has.
func (r *PlannedRestore) keysAfter() (keys.Restored, error) {
	present := keys.Set{Keyring: r.client.Record().Keyring}
	present.Keys, _ = r.client.StoredKeys() // They may be lost.
	if !r.hasState {
		// The record is the backup's, and may be a step behind its keys. The machines keep their logins.
		present.Keyring = present.Keyring.Without(keyring.CA, keyring.ServiceAccount, keyring.Encryption)
	}
	restored, err := keys.AfterRestore(r.From.Keys, present, r.how.OldKeys)
	if err != nil {
		return restored, err
	}
	if use := unknownKey(r.seen.Nodes, restored.Set); use != "" && !r.hasState && !r.how.OldKeys {
		return restored, fmt.Errorf("%s, so keys were rotated after this backup; %s", use, keys.OldKeysAdvice)
	}
	// A node's backup lacks the key that opens it. The user's copy of that stays good.
	if key := r.From.Key; key != nil && key.Recipient().String() == r.client.Record().BackupKey {
		restored.PreferBackupKeys([]byte(key.String()))
	}
	return restored, restored.EnsureBackupKey()
}

// unknownKey says which nodes go by a key that a set lacks; "" if none do. A single one may have been away during a rotation.
func unknownKey(nodes live.Nodes, set keys.Set) string {
	orderKey, err := set.OrderKey(set.Keyring)
	authorities, _ := cert.ParseCertsPEM(set.Keys[pki.ClusterCA+".crt"]) // The restore fails on a damaged one.
	agrees := func(n live.Node) bool {
		isIssuer := func(ca *x509.Certificate) bool { return slices.Equal(ca.SubjectKeyId, n.Seen.KubeletIssuer) }
		return (n.Seen.KubeletIssuer == nil || slices.ContainsFunc(authorities, isIssuer)) &&
			(n.Seen.OrderKey == nil || err != nil || slices.Equal(n.Seen.OrderKey, protocol.SigningKey(orderKey).Public()))
	}
	if joined := nodes.Where(live.Node.IsJoined); len(joined) > 0 && !slices.ContainsFunc(joined, agrees) {
		return "no node has the backup's keys"
	}
	return nodes.UnknownKey(set.Keyring)
}
