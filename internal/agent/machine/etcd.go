package machine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"slipway/internal/etcd"
	"slipway/internal/process"
	"slipway/internal/retry"
	"slipway/internal/revision"
	"slipway/internal/versions"
)

const (
	etcdData    = revision.EtcdDir + "/member"
	etcdTimeout = 3 * time.Minute
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// etcdFlags says how the member starts if it has no data; with data, etcd
// ignores them. Only the founder may ever start an empty cluster.
func (m *Machine) etcdFlags(ctx context.Context) ([]string, error) {
	cluster := m.Identity.Name + "=" + etcd.PeerURL(m.Identity.Address)
	if exists(etcdData) {
		return []string{"--initial-cluster=" + cluster, "--initial-cluster-state=existing"}, nil
	}
	if m.Identity.Founder {
		return []string{"--initial-cluster=" + cluster, "--initial-cluster-state=new"}, nil
	}
	err := m.withEtcdPeers(ctx, func(ctx context.Context, peers *etcd.Client) (err error) {
		cluster, err = peers.AddLearner(ctx, m.Identity.Name, m.Identity.Address)
		return err
	})
	return []string{"--initial-cluster=" + cluster, "--initial-cluster-state=existing"}, err
}

func (m *Machine) otherMembers() []string {
	return slices.DeleteFunc(ControlPlane(), func(address string) bool { return address == m.Identity.Address })
}

func (m *Machine) withEtcdPeers(ctx context.Context, try func(context.Context, *etcd.Client) error) error {
	if len(m.otherMembers()) == 0 {
		return fmt.Errorf("%s holds no data, and there is no other control-plane node to get it from; use slipway restore", revision.EtcdDir)
	}
	peers, err := etcd.Connect(m.otherMembers())
	if err != nil {
		return err
	}
	defer peers.Close()
	return retry.For(ctx, etcdTimeout, 200*time.Millisecond, func(ctx context.Context) error { return try(ctx, peers) })
}

// Join implements engine.Host.
func (m *Machine) Join(ctx context.Context, r *revision.Revision) error {
	if !r.IsControlPlane() || m.Identity.Founder || len(m.otherMembers()) == 0 {
		return nil
	}
	return m.withEtcdPeers(ctx, func(ctx context.Context, peers *etcd.Client) error { return peers.Promote(ctx, m.Identity.Address) })
}

// prepareEtcd turns a snapshot that a restore left into the member's data.
func (m *Machine) prepareEtcd(ctx context.Context, r *revision.Revision) error {
	if err := os.MkdirAll(revision.EtcdDir, 0o700); err != nil || !exists(revision.SnapshotPath) {
		return err
	}
	if !exists(etcdData) {
		component, _ := r.Component(versions.Etcd)
		staging, peer := filepath.Join(revision.EtcdDir, "restoring"), etcd.PeerURL(m.Identity.Address)
		defer os.RemoveAll(staging)
		_ = os.RemoveAll(staging)
		mounts := []string{"--mount", "type=bind,src=" + revision.EtcdDir + ",dst=" + revision.EtcdDir + ",options=rbind:rw",
			"--mount", "type=bind,src=" + revision.SnapshotPath + ",dst=/snapshot.db,options=rbind:ro"}
		// The revision jumps ahead, so that no client takes its newer cache for current.
		output, err := RunImage(ctx, component.Image, nil, mounts, []string{"etcdutl", "snapshot", "restore", "/snapshot.db", "--data-dir", staging,
			"--name", m.Identity.Name, "--initial-cluster", m.Identity.Name + "=" + peer, "--initial-advertise-peer-urls", peer,
			"--initial-cluster-token", revision.Hash(time.Now()), "--bump-revision", "1000000000", "--mark-compacted"})
		if err != nil {
			return fmt.Errorf("cannot restore the snapshot (%w)%s", err, process.Quote(output, 3))
		}
		if err := os.Rename(filepath.Join(staging, "member"), etcdData); err != nil {
			return err
		}
	}
	return os.Remove(revision.SnapshotPath)
}
