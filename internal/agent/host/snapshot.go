package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"slipway/internal/agent/etcd"
	"slipway/internal/backup"
	"slipway/internal/node/encryption"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/process"
)

// Bind returns the options that show a container a path of the node.
func Bind(path, access string) []string { return BindAt(path, path, access) }

// BindAt is Bind with another path in the container.
func BindAt(path, inContainer, access string) []string {
	return []string{"--mount", "type=bind,src=" + path + ",dst=" + inContainer + ",options=rbind:" + access}
}

// etcdutl runs one of its snapshot commands on a file. It may write to dir.
func etcdutl(ctx context.Context, r *revision.Revision, verb, snapshot, dir string, flags ...string) error {
	component, _ := r.Component(versions.Etcd)
	// A status opens the file for writing in some versions, and changes nothing.
	mounts := append(Bind(dir, "rw"), BindAt(snapshot, "/snapshot.db", "rw")...)
	args := append([]string{"snapshot", verb, "/snapshot.db"}, flags...)
	output, err := RunImage(ctx, component.Image, nil, mounts, append([]string{"etcdutl"}, args...))
	if err != nil && r.EtcdMinor() == "3.5" && strings.Contains(output, "executable file not found") {
		// Kubernetes' own images of 3.5 have only etcdctl, which in 3.6 has these commands no more.
		output, err = RunImage(ctx, component.Image, nil, mounts, append([]string{"etcdctl"}, args...))
	}
	if err != nil {
		return fmt.Errorf("etcd refuses the snapshot (%w)%s", err, process.Quote(output, 3))
	}
	return nil
}

// CheckSnapshot has etcd's own tool read every page and every key of one.
func CheckSnapshot(ctx context.Context, r *revision.Revision, path string) error {
	return etcdutl(ctx, r, "status", path, filepath.Dir(path))
}

// UnpackSnapshot makes a data directory of one, for an etcd with its default name and addresses.
func UnpackSnapshot(ctx context.Context, r *revision.Revision, path, dataDir string) error {
	return etcdutl(ctx, r, "restore", path, filepath.Dir(dataDir), "--data-dir", dataDir)
}

func (m *Machine) restoreSnapshot(ctx context.Context, r *revision.Revision) error {
	path, dir, data := m.Root.Path(paths.SnapshotPath), m.Root.Path(paths.EtcdDir), m.Root.Path(etcdData)
	snapshot, err := os.Open(path)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	last, err := backup.RevisionOf(snapshot)
	if err != nil {
		return err
	}
	staging := filepath.Join(dir, "restoring")
	defer os.RemoveAll(staging)
	_ = os.RemoveAll(staging)
	if err := etcdutl(ctx, r, "restore", path, dir, "--data-dir", staging,
		"--name", m.Identity.Name, "--initial-cluster", m.onlyMember(), "--initial-advertise-peer-urls", etcd.PeerURL(m.Identity.Address),
		"--initial-cluster-token", revision.Hash(time.Now()), "--bump-revision", fmt.Sprint(revisionBump(last, time.Now())), "--mark-compacted"); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(data), os.Rename(filepath.Join(staging, "member"), data)); err != nil {
		return err
	}
	return atomicfile.Remove(path)
}

// revisionBump takes a restored store to the time in microseconds. No store writes that fast, so this is past every
// revision that a client has seen, after however many restores. Each watch is then told to start over.
func revisionBump(last int64, now time.Time) int64 { return max(now.UnixMicro()-last, 1e9) }

// revokedKeys returns those in etcd of the bindings that a restore must not bring back.
func (m *Machine) revokedKeys(r *revision.Revision) (keys []string, err error) {
	names, err := os.ReadFile(m.Root.Path(paths.RevokedPath))
	if err != nil {
		return nil, err
	}
	source, err := encryption.SourceOf(r)
	for name := range strings.FieldsSeq(string(names)) {
		keys = append(keys, source.Prefix+"clusterrolebindings/"+name)
	}
	return keys, err
}
