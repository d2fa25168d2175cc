package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"slipway/internal/agent/etcd"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

// seedContainer has a fixed name, so that one which a crash has left can be removed.
const seedContainer = "slipway-etcd-seed"

// SeedEtcd implements engine.Host. The static pod names no peer and founds no cluster, so it starts only
// on data, whatever restarts it. A new member gets that data here, from one run of etcd outside kubelet.
func (m *Machine) SeedEtcd(ctx context.Context, r *revision.Revision) error {
	if !r.IsControlPlane() {
		return nil
	}
	if m.Root.Has(etcdData) {
		RemoveContainer(ctx, seedContainer)
	}
	isRestored := m.HasEtcdData() && m.Root.Has(paths.RevokedPath)
	if err := m.LostEtcdData(); err != nil || (m.HasEtcdData() && !isRestored) {
		return cmp.Or(err, m.noteEtcdData())
	}
	manifest, _ := r.File(paths.ManifestPath(versions.Etcd))
	var pod core.Pod
	if err := yaml.Unmarshal(manifest.Content, &pod); err != nil {
		return err
	}
	command, err := m.seedCommand(ctx, pod.Spec.Containers[0].Command)
	if err != nil {
		return err
	}
	isDone := func(ctx context.Context) error { return etcd.Serves(ctx, m.Identity.Address) }
	if isRestored {
		isDone = func(ctx context.Context) error { return m.resetRestored(ctx, r) }
	}
	return errors.Join(runUntil(ctx, pod, command, isDone), m.noteEtcdData())
}

// resetRestored comes before any API server starts, so that a revoked kubeconfig does not work for a moment.
func (m *Machine) resetRestored(ctx context.Context, r *revision.Revision) error {
	keys, err := m.revokedKeys(r)
	if err = cmp.Or(err, etcd.Reach(ctx, m.Identity.Address)); err != nil {
		return err
	}
	client, err := etcd.Connect([]string{m.Identity.Address})
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.Reset(ctx, keys); err != nil {
		return err
	}
	return atomicfile.Remove(m.Root.Path(paths.RevokedPath))
}

func (m *Machine) seedCommand(ctx context.Context, command []string) ([]string, error) {
	if m.Identity.Founder {
		// A lone member need not wait a second to elect itself.
		return append(withInitialCluster(command, m.onlyMember(), "new"), "--heartbeat-interval=10", "--election-timeout=100"), nil
	}
	// If this fails later, the node's next order finds the same learner, and its removal removes that.
	var members string
	err := m.withEtcdPeers(ctx, func(ctx context.Context, peers *etcd.Client) (err error) {
		members, err = peers.AddLearner(ctx, m.Identity.Name, m.Identity.Address)
		return err
	})
	return withInitialCluster(command, members, "existing"), err
}

// runUntil stops etcd as soon as isDone returns nil. By the time that it serves, its log, which it syncs, has the membership.
func runUntil(ctx context.Context, pod core.Pod, command []string, isDone func(context.Context) error) error {
	var mounts []string
	for _, volume := range pod.Spec.Volumes {
		mounts = append(mounts, Bind(volume.HostPath.Path, "rw")...)
	}
	running, stop := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() {
		defer stop()
		served <- retry.For(running, etcdTimeout, 50*time.Millisecond, isDone)
	}()
	output, _ := RunNamed(running, seedContainer, pod.Spec.Containers[0].Image, nil, mounts, command) // It never ends well.
	stop()
	if err := <-served; err != nil {
		RemoveContainer(ctx, seedContainer)
		return cmp.Or(ctx.Err(), errors.New("etcd did not come up"+process.Quote(output, 3)))
	}
	return nil
}
