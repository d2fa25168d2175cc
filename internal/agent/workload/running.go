package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	core "k8s.io/api/core/v1"

	"slipway/internal/agent/cri"
	"slipway/internal/agent/engine"
	"slipway/internal/kube/smoke"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/retry"
)

// sampleSize is how many running pods have their network tried.
const sampleSize = 4

// route is something beyond the node that a pod should reach.
type route struct {
	name      string
	addresses []string
}

func (n Node) routes(ctx context.Context) ([]route, error) {
	service, err := n.apiService(ctx)
	if err != nil {
		return nil, err
	}
	pods, err := n.podsElsewhere(ctx)
	return []route{{"pods on other nodes", pods}, {"the Service kubernetes", service}}, err
}

// Census notes the pods that run well now, and what some of them reach. Where no
// NetworkPolicy can be in force, a pod that does not reach all is an error.
func (n Node) Census(ctx context.Context, mustReachAll bool) (pods []engine.Pod, err error) {
	all, err := smoke.PodsOn(ctx, n.Client, n.Name)
	if err != nil {
		return nil, err
	}
	routes, err := n.routes(ctx)
	if err != nil {
		return nil, err
	}
	var sample []int
	for _, pod := range slices.DeleteFunc(all, kubeobj.PodHasEnded) {
		noted := engine.Pod{UID: string(pod.UID), Name: pod.Namespace + "/" + pod.Name, Steady: isSteady(pod), Leaving: pod.DeletionTimestamp != nil}
		if noted.Steady && !pod.Spec.HostNetwork && len(sample) < sampleSize {
			sample = append(sample, len(pods))
		}
		pods = append(pods, noted)
	}
	troubles := make([]error, len(pods))
	var trying sync.WaitGroup
	for _, i := range sample {
		trying.Go(func() { pods[i].Reaches, troubles[i] = n.reach(ctx, pods[i], routes) })
	}
	trying.Wait()
	if mustReachAll {
		return pods, cmp.Or(troubles...)
	}
	return pods, nil
}

// isSteady leaves out pods that may end or fail whatever happens to the node. The
// control plane's static pods have checks of their own.
func isSteady(pod core.Pod) bool {
	const calm = 2 * time.Minute
	crashedLately := slices.ContainsFunc(pod.Status.ContainerStatuses, func(container core.ContainerStatus) bool {
		last := container.LastTerminationState.Terminated
		return last != nil && time.Since(last.FinishedAt.Time) < calm && last.FinishedAt.Sub(last.StartedAt.Time) < calm
	})
	return kubeobj.PodIsReady(pod) && !crashedLately && pod.Spec.RestartPolicy == core.RestartPolicyAlways &&
		pod.Annotations[core.MirrorPodAnnotationKey] == ""
}

// reach returns the routes that work for a pod, and why the first other one does not.
func (n Node) reach(ctx context.Context, pod engine.Pod, routes []route) (reached []string, err error) {
	sandbox, err := n.Runtime.SandboxByUID(ctx, pod.UID)
	if errors.Is(err, cri.ErrNoSandbox) {
		return nil, nil // StillRun judges that.
	} else if err != nil {
		return nil, err
	}
	troubles := make([]error, len(routes))
	for i, route := range routes {
		if err := reachAny(ctx, sandbox, route.addresses); err != nil {
			troubles[i] = fmt.Errorf("the running pod %s does not reach %s: %w", pod.Name, route.name, err)
		} else {
			reached = append(reached, route.name)
		}
	}
	return reached, cmp.Or(troubles...)
}

// StillReach demands that each pod reaches what it did at the census.
func (n Node) StillReach(ctx context.Context, pods []engine.Pod) error {
	routes, err := n.routes(ctx)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		if len(pod.Reaches) == 0 {
			continue
		}
		own := slices.DeleteFunc(slices.Clone(routes), func(r route) bool { return !slices.Contains(pod.Reaches, r.name) })
		if _, err := n.reach(ctx, pod, own); err != nil {
			return err
		}
	}
	return nil
}

// StillRun demands that kubelet has turned none of the pods out, and that the steady ones are
// well. With lenient, most of them will do: in a long rollout, one may fail by itself.
func (n Node) StillRun(ctx context.Context, pods []engine.Pod, lenient bool) error {
	now, err := smoke.PodsOn(ctx, n.Client, n.Name)
	if err != nil {
		return err
	}
	var troubles []error
	steady := 0
	for _, pod := range now {
		i := slices.IndexFunc(pods, func(noted engine.Pod) bool { return noted.UID == string(pod.UID) })
		switch {
		case i < 0:
		case isTurnedOut(pod) && (pods[i].Steady || !lenient):
			return retry.Final(fmt.Errorf("kubelet has stopped the pod %s: %s", pods[i].Name, smoke.Trouble(pod)))
		case pods[i].Steady && pod.DeletionTimestamp == nil:
			steady++
			if err := n.runs(ctx, pod); err != nil {
				troubles = append(troubles, fmt.Errorf("the pod %s ran before, and %w", pods[i].Name, err))
			}
		}
	}
	if lenient && len(troubles)*2 <= steady {
		return nil
	}
	return cmp.Or(troubles...)
}

// isTurnedOut tells an eviction or a refusal by kubelet from a pod's own end.
func isTurnedOut(pod core.Pod) bool {
	return pod.Status.Phase == core.PodFailed && pod.Status.Reason != "" && pod.Status.Reason != "DeadlineExceeded"
}

// runs asks containerd too, as the API hears of a pod's end only later.
func (n Node) runs(ctx context.Context, pod core.Pod) error {
	if !kubeobj.PodIsReady(pod) {
		return errors.New("is not ready: " + smoke.Trouble(pod))
	}
	sandbox, err := n.Runtime.SandboxByUID(ctx, string(pod.UID))
	if errors.Is(err, cri.ErrNoSandbox) || (err == nil && sandbox.Containers < len(pod.Spec.Containers)) {
		return errors.New("has stopped")
	} else if err != nil {
		return fmt.Errorf("cannot be found: %w", err)
	}
	return nil
}
