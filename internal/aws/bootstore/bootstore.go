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
	"slipway/internal/node/stored"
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
	return boot, stored.CheckFormat(s.Sub(bootName(pool)).String(), boot.Format, revision.Format)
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

// Revisions lists the IDs of the stored payloads, by pool.
func (s Store) Revisions(ctx context.Context) (map[string][]string, error) {
	pools, err := s.List(ctx, awsname.PoolDir)
	if err != nil {
		return nil, err
	}
	ids := map[string][]string{}
	for _, pool := range pools {
		if ids[pool], err = s.List(ctx, path.Join(awsname.PoolDir, pool)); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// RemoveRevision removes a payload, with all its versions.
func (s Store) RemoveRevision(ctx context.Context, pool, id string) error {
	return s.Purge(ctx, path.Join(awsname.PoolDir, pool), func(name string) bool { return name == id })
}

// Files lists the digests of the stored programs and images.
func (s Store) Files(ctx context.Context) ([]string, error) { return s.List(ctx, awsname.StoreDir) }

// PutFile stores a program or an image under its digest.
func (s Store) PutFile(ctx context.Context, content io.Reader, size int64, digest string) error {
	return s.Upload(ctx, path.Join(awsname.StoreDir, digest), content, size, digest)
}

// Agents lists the architectures for which user data finds an agent.
func (s Store) Agents(ctx context.Context) ([]string, error) { return s.List(ctx, awsname.AgentDir) }

// PutAgent stores the agent that user data fetches.
func (s Store) PutAgent(ctx context.Context, arch string, content io.Reader, size int64, digest string) error {
	return s.Upload(ctx, path.Join(awsname.AgentDir, arch), content, size, digest)
}
