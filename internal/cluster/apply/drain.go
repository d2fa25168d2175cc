package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
)

// drain leaves a node that it could not empty schedulable, as it found it.
func (r *run) drain(ctx context.Context, name string, timeout time.Duration) error {
	api, err := r.AwaitAPI(ctx, time.Minute)
	if err != nil {
		return err
	}
	objects := &kube.Objects{Client: api}
	dnsTrouble := addon.AwaitDNS(ctx, objects, func(cause string) { r.Progress(name, "waiting for cluster DNS: "+cause) })
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if dnsTrouble != nil {
		r.Warn(fmt.Sprintf("%s is drained though cluster DNS is not well: %v", name, dnsTrouble))
	}
	// CoreDNS's budget must not hold up the change that mends DNS, or the only node that it can run on.
	waiver := kube.Waiver{Namespace: meta.NamespaceSystem, Budget: addon.DNSBudget, Applies: func(ctx context.Context) bool {
		return dnsTrouble != nil || addon.DNSHasNowhereToGo(ctx, objects)
	}}
	r.Progress(name, "draining")
	if err = api.Drain(ctx, name, timeout, waiver, func(pods string) { r.Progress(name, "draining: "+pods) }); err != nil {
		undoing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = api.Uncordon(undoing, name) // Else the next apply does it.
	}
	return err
}

func (r *run) uncordon(ctx context.Context, name string) error {
	return r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error { return api.Uncordon(ctx, name) })
}

// drainIfReady spares a dead node, whose kubelet would never confirm that a pod has stopped.
func (r *run) drainIfReady(ctx context.Context, name string, timeout time.Duration) error {
	patience := 30 * time.Second
	if r.Backup != nil {
		patience = apiTimeout
	} else if r.Plan.New {
		return nil // Nothing has run on it.
	}
	api, err := r.AwaitAPI(ctx, patience)
	if err != nil {
		return fmt.Errorf("it cannot be drained: %w; mend that first, or use slipway node replace --force", err)
	}
	object, err := api.Node(ctx, name)
	if err != nil || !kubeobj.IsReady(object) {
		return kube.IgnoreNotFound(err)
	}
	return r.drain(ctx, name, timeout)
}

func (r *run) uncordonNodes(ctx context.Context, work plan.UncordonNodes) error {
	return rollout.Each(work.Nodes, func(name string) error { return r.uncordon(ctx, name) })
}

func (r *run) markNodes(ctx context.Context, work plan.MarkNodes) error {
	return rollout.Each(work.Nodes, func(name string) error { return r.mark(ctx, name, work.Marks) })
}

// mark also lifts a cordon of Slipway's, as the node is then as it should be.
func (r *run) mark(ctx context.Context, name string, marks kubeobj.Marks) error {
	return r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
		return errors.Join(api.Mark(ctx, name, marks), api.Uncordon(ctx, name))
	})
}
