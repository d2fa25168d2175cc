package machine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	api "k8s.io/cri-api/pkg/apis/runtime/v1"

	"slipway/internal/cri"
	"slipway/internal/process"
	"slipway/internal/retry"
	"slipway/internal/revision"
)

// StopComponent implements engine.Host.
func (m *Machine) StopComponent(ctx context.Context, name string, before time.Time) (err error) {
	containers, err := m.Runtime.Component(ctx, name)
	if err != nil {
		return err
	}
	path := revision.ManifestPath(name)
	manifest, _ := os.ReadFile(path)
	isOutgoing := func(c cri.Container) bool { return !bytes.Contains(manifest, []byte(c.Digest)) && hasCgroup(c.PodUID) }
	// A pod that finds its predecessor still there is put off for ten seconds, so it
	// is shown to kubelet only afterwards. After a crash, the journal puts it back.
	if hidden := filepath.Join(revision.ManifestDir, "."+name); slices.ContainsFunc(containers, isOutgoing) && kubeletRuns(ctx) && os.Rename(path, hidden) == nil {
		defer func() {
			for limit := time.Now().Add(5 * time.Second); slices.ContainsFunc(containers, isOutgoing) && time.Now().Before(limit); {
				retry.Sleep(context.WithoutCancel(ctx), 50*time.Millisecond)
			}
			err = errors.Join(err, os.Rename(hidden, path))
		}()
	}
	// With peers to serve meanwhile, requests may finish. Alone, each second is an outage.
	grace := int64(1)
	if len(ControlPlane()) > 1 {
		grace = 20
	}
	for _, container := range containers {
		if container.Running && container.Created.Before(before) {
			if _, err := m.Runtime.StopContainer(ctx, &api.StopContainerRequest{ContainerId: container.ID, Timeout: grace}); err != nil {
				return fmt.Errorf("cannot stop %s: %w", name, err)
			}
		}
	}
	return nil
}

func kubeletRuns(ctx context.Context) bool {
	_, err := process.Output(ctx, "systemctl", "is-active", revision.KubeletUnit)
	return err == nil
}

// hasCgroup reports whether kubelet has yet to finish with a pod; removing its
// cgroup is the last thing that it does.
func hasCgroup(podUID string) bool {
	return slices.ContainsFunc([]string{"/sys/fs/cgroup", "/sys/fs/cgroup/memory"}, func(root string) bool {
		found, _ := filepath.Glob(root + "/kubepods.slice/*/*-pod" + podUID + ".slice")
		return len(found) > 0
	})
}
