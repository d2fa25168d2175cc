package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	api "k8s.io/cri-api/pkg/apis/runtime/v1"

	"slipway/internal/agent/cri"
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/process"
)

// ReplacePods implements engine.Host. A pod that finds its predecessor still there is put off
// for ten seconds, so kubelet sees no manifest until that is gone. After a crash, the journal puts it back.
func (m *Machine) ReplacePods(ctx context.Context, names []string, before time.Time, write func() error) (err error) {
	if len(names) == 0 || !kubeletRuns(ctx) {
		return write()
	}
	var outgoing []cri.Container
	for _, name := range names {
		containers, err := m.Runtime.Component(ctx, name)
		if err != nil {
			return err
		}
		outgoing = append(outgoing, slices.DeleteFunc(containers, func(c cri.Container) bool { return !c.Created.Before(before) })...)
	}
	for _, name := range names {
		path, hidden := m.Root.Path(paths.ManifestPath(name)), m.Root.Path(paths.ManifestDir+"/."+name)
		if os.Rename(path, hidden) == nil {
			defer func() {
				if _, missing := os.Stat(path); missing != nil {
					err = errors.Join(err, os.Rename(hidden, path))
				}
				_ = os.Remove(hidden)
			}()
		}
	}
	if err := m.stop(ctx, outgoing); err != nil {
		return err
	}
	m.releaseLeases(ctx, names...)
	for limit := time.Now().Add(5 * time.Second); slices.ContainsFunc(outgoing, hasCgroup) && time.Now().Before(limit); {
		time.Sleep(50 * time.Millisecond)
	}
	if len(outgoing) > 0 {
		time.Sleep(kubeletLag)
	}
	return write()
}

// kubeletLag is how long kubelet may still hold a pod whose cgroup is gone. Its housekeeping
// can remove that before the pod's worker, which looks once a second, sees the end.
const kubeletLag = 1200 * time.Millisecond

// StopComponent implements engine.Host.
func (m *Machine) StopComponent(ctx context.Context, name string, before time.Time) error {
	containers, err := m.Runtime.Component(ctx, name)
	if err != nil {
		return err
	}
	containers = slices.DeleteFunc(containers, func(c cri.Container) bool { return !c.Created.Before(before) })
	manifest, _ := os.ReadFile(m.Root.Path(paths.ManifestPath(name)))
	// A revert has put the earlier manifest back already.
	if slices.ContainsFunc(containers, func(c cri.Container) bool { return !bytes.Contains(manifest, []byte(c.Digest)) && hasCgroup(c) }) && kubeletRuns(ctx) {
		return m.ReplacePods(ctx, []string{name}, before, func() error { return nil })
	}
	if err := m.stop(ctx, containers); err != nil || len(containers) == 0 {
		return err
	}
	m.releaseLeases(ctx, name)
	return nil
}

func (m *Machine) stop(ctx context.Context, containers []cri.Container) error {
	// With peers to serve meanwhile, requests may finish. Alone, each second is an outage.
	grace := int64(1)
	if len(m.Root.ControlPlane()) > 1 {
		grace = 20
	}
	for _, container := range containers {
		if !container.Running {
			continue
		}
		// kubelet may have removed it since it was listed.
		if _, err := m.Runtime.StopContainer(ctx, &api.StopContainerRequest{ContainerId: container.ID, Timeout: grace}); err != nil &&
			status.Code(err) != codes.NotFound {
			return fmt.Errorf("cannot stop the container %s: %w", container.ID, err)
		}
	}
	return nil
}

func kubeletRuns(ctx context.Context) bool {
	_, err := process.Output(ctx, "systemctl", "is-active", systemd.KubeletUnit)
	return err == nil
}

// hasCgroup reports whether kubelet has yet to clear a pod away.
func hasCgroup(c cri.Container) bool {
	const v2, v1 = "/sys/fs/cgroup/kubepods.slice", "/sys/fs/cgroup/memory/kubepods.slice"
	// A Guaranteed pod has no slice of its class around it.
	return slices.ContainsFunc([]string{v2, v2 + "/*", v1, v1 + "/*"}, func(parent string) bool {
		found, _ := filepath.Glob(parent + "/*-pod" + c.PodUID + ".slice")
		return len(found) > 0
	})
}
