package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/cri"
	"slipway/internal/kube/smoke"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/retry"
)

const lockPath = paths.RunDir + "/check.lock"

var manifestPath = paths.ManifestPath("slipway-check")

// NewPod is a pod that is started to be tried. It is a static pod, so the node
// needs no CLI, no scheduler and no right to create pods.
type NewPod struct {
	Node
	// Images are those of the node's Revision.
	Images []string

	name    string
	lock    *os.File
	began   time.Time
	sandbox cri.Sandbox
	// complaints are what kubelet has logged of the pod, as last read.
	complaints complaints
}

// Start returns nil once the pod runs. It is to be called until then.
func (p *NewPod) Start(ctx context.Context) error {
	if p.name == "" {
		if err := p.write(ctx); err != nil {
			return err
		}
	}
	sandbox, err := p.Runtime.Sandbox(ctx, cri.PodNameLabel, p.name)
	if err == nil && sandbox.Containers > 0 {
		p.sandbox = sandbox
		return nil
	}
	if err != nil && !errors.Is(err, cri.ErrNoSandbox) {
		return err
	}
	p.complaints.read(ctx, p.name, p.began)
	err = fmt.Errorf("a new pod does not start%s", p.complaints.last())
	if p.complaints.persist() {
		return retry.Final(err)
	}
	return err
}

func (p *NewPod) write(ctx context.Context) (err error) {
	// kubelet would evict another pod to make room for a static one.
	if err := smoke.NeedRoom(ctx, p.Client, p.Name, 1); err != nil {
		return err
	}
	image, err := p.Runtime.PauseImage(ctx, p.Images)
	if err != nil {
		return err
	}
	if p.lock == nil {
		if p.lock, err = lock(); err != nil {
			return err
		}
	}
	pod := core.Pod{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "Pod"}, Spec: smoke.PodSpec(image),
		ObjectMeta: meta.ObjectMeta{Name: smoke.NewName(), Namespace: protocol.Namespace, Labels: map[string]string{smoke.Label: "node"}}}
	manifest, err := json.Marshal(pod)
	if err = errors.Join(err, os.MkdirAll(paths.ManifestDir, 0o755)); err != nil {
		return err
	}
	p.began = time.Now()
	if err := atomicfile.Write(manifestPath, manifest, 0o600); err != nil {
		return err
	}
	p.name = pod.Name + "-" + p.Name
	return nil
}

// lock is held while the manifest is in use. The kernel frees it if its holder dies.
func lock() (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(lockPath), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(lockPath, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		file.Close()
		return nil, fmt.Errorf("another check is under way on the node: %w", err)
	}
	return file, nil
}

// Close removes the pod.
func (p *NewPod) Close(ctx context.Context) {
	if p.lock == nil {
		return
	}
	defer p.lock.Close()
	_ = os.Remove(manifestPath) // Else Sweep does it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	// Best effort: kubelet removes the pod's mirror too, but a little later.
	_ = p.Client.Core.Pods(protocol.Namespace).Delete(ctx, p.name, meta.DeleteOptions{GracePeriodSeconds: new(int64(0))})
}

// Sweep removes the pod of a check that was killed.
func Sweep() {
	if _, err := os.Stat(manifestPath); err != nil {
		return
	}
	if held, err := lock(); err == nil {
		_ = os.Remove(manifestPath) // The next sweep tries again.
		held.Close()
	}
}

// Resolves demands that the pod finds a name of the cluster through the DNS that kubelet gave it.
func (p *NewPod) Resolves(ctx context.Context) error {
	const name = "kubernetes.default.svc.cluster.local"
	if err := resolve(ctx, p.sandbox, name); err != nil {
		return fmt.Errorf("a new pod cannot resolve %s: %w", name, err)
	}
	return nil
}

// ReachesService demands that the pod can connect to a Service.
func (p *NewPod) ReachesService(ctx context.Context) error {
	addresses, err := p.apiService(ctx)
	if err != nil {
		return err
	}
	if err := reachAny(ctx, p.sandbox, addresses); err != nil {
		return fmt.Errorf("a new pod does not reach the Service kubernetes: %w", err)
	}
	return nil
}

// IsConnected demands traffic both ways: from the pod to pods on other nodes, and from the API server to the pod.
func (p *NewPod) IsConnected(ctx context.Context) error {
	addresses, err := p.podsElsewhere(ctx)
	if err != nil {
		return err
	}
	if err := reachAny(ctx, p.sandbox, addresses); err != nil {
		return fmt.Errorf("a new pod does not reach pods on other nodes: %w", err)
	}
	return p.isReachedByAPI(ctx)
}
