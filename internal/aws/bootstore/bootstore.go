// Package bootstore is the part of a cluster's folder in S3 from which its nodes
// boot, so that they need neither the CLI nor a secret in their user data.
package bootstore

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"

	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bucket"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// Store is the boot store of one cluster.
type Store struct{ *bucket.Folder }

func bootName(pool string) string { return path.Join(awsname.BootDir, pool+".json") }

// Boot reads a pool's record.
func (s Store) Boot(ctx context.Context, pool string) (boot protocol.Boot, err error) {
	data, _, err := s.Read(ctx, bootName(pool))
	if err != nil {
		return boot, err
	}
	if err := json.Unmarshal(data, &boot); err != nil {
		return boot, fmt.Errorf("%s is damaged: %w", s.Sub(bootName(pool)), err)
	}
	return boot, revision.CheckFormat(s.Sub(bootName(pool)).String(), boot.Format, revision.Format)
}

// PutBoot changes what new nodes of a pool become.
func (s Store) PutBoot(ctx context.Context, boot protocol.Boot) error {
	data, err := json.MarshalIndent(boot, "", "  ")
	if err != nil {
		return err
	}
	return s.Write(ctx, bootName(boot.Pool), data)
}

// Revision reads a pool's payload.
func (s Store) Revision(ctx context.Context, pool, id string) (*revision.Revision, error) {
	packed, _, err := s.Read(ctx, path.Join(awsname.PoolDir, pool, id))
	if err != nil {
		return nil, err
	}
	return revision.Unpack(packed)
}

// PutRevision stores a payload where only its pool's role reads.
func (s Store) PutRevision(ctx context.Context, r *revision.Revision) error {
	packed, err := r.Pack()
	if err != nil {
		return err
	}
	return s.Write(ctx, path.Join(awsname.PoolDir, r.Pool, r.ID), packed)
}

// OpenFile returns a stored file's content, which the caller checks against its digest.
func (s Store) OpenFile(ctx context.Context, file protocol.StoreFile) (io.ReadCloser, error) {
	content, _, err := s.Open(ctx, path.Join(awsname.StoreDir, file.SHA256))
	return content, err
}
