package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"slipway/internal/agent/etcd"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

const (
	etcdData    = paths.EtcdDir + "/member"
	etcdLog     = etcdData + "/wal"
	hadDataMark = paths.DataDir + "/etcd-had-data"
	etcdTimeout = 3 * time.Minute
)

// HasEtcdData goes by the log: an etcd that refuses to start leaves a member directory without one.
func (m *Machine) HasEtcdData() bool {
	logs, _ := filepath.Glob(m.Root.Path(etcdLog) + "/*.wal") // The pattern is valid.
	return len(logs) > 0
}

// withInitialCluster replaces the flags that say how a member starts if it has no data. With data, etcd ignores them.
func withInitialCluster(command []string, members, state string) []string {
	command = slices.DeleteFunc(slices.Clone(command), func(arg string) bool { return strings.HasPrefix(arg, "--initial-cluster") })
	return append(command, "--initial-cluster="+members, "--initial-cluster-state="+state)
}

// onlyMember is an --initial-cluster that names no other node.
func (m *Machine) onlyMember() string {
	return m.Identity.Name + "=" + etcd.PeerURL(m.Identity.Address)
}

func (m *Machine) otherMembers() []string {
	return slices.DeleteFunc(m.Root.ControlPlane(), func(address string) bool { return address == m.Identity.Address })
}

func (m *Machine) withEtcdPeers(ctx context.Context, try func(context.Context, *etcd.Client) error) error {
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

// EtcdIsAt implements engine.Host.
func (m *Machine) EtcdIsAt(ctx context.Context, minor string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:2381/metrics", nil) // The address is valid.
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer answer.Body.Close()
	metrics, _ := io.ReadAll(answer.Body)
	return strings.Contains(string(metrics), `etcd_cluster_version{cluster_version="`+minor+`"} 1`)
}

// noteEtcdData remembers that the member has data, if it has.
func (m *Machine) noteEtcdData() error {
	if !m.HasEtcdData() || m.Root.Has(hadDataMark) {
		return nil
	}
	return m.Root.WriteFile(hadDataMark, nil, 0o600)
}

// LostEtcdData returns an error if the member lacks its data, and is not about to get its first.
func (m *Machine) LostEtcdData() error {
	if m.HasEtcdData() || (!m.Root.Has(hadDataMark) && (m.Identity.Founder || len(m.otherMembers()) > 0)) {
		return nil
	}
	return fmt.Errorf("%s has lost etcd's data; use slipway node replace --force if another control-plane node has it, "+
		"and else slipway restore", paths.EtcdDir)
}

// prepareEtcd restores a snapshot that was sent, and says so if the member's data is gone.
func (m *Machine) prepareEtcd(ctx context.Context, r *revision.Revision) error {
	// A volume that is mounted there comes with a mode of its own.
	dir := m.Root.Path(paths.EtcdDir)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return err
	}
	if m.Root.Has(paths.SnapshotPath) {
		return m.restoreSnapshot(ctx, r)
	}
	return cmp.Or(m.LostEtcdData(), m.noteEtcdData())
}
