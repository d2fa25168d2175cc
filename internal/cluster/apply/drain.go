package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/effect"
	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/diff"
	"slipway/internal/sys/retry"
)

// outage is what the cluster must do without while a node has its turn.
type outage struct {
	etcd  absence
	drain bool
	disk  plan.Disk
}

var noOutage = outage{disk: plan.WholeDisk}

func (o outage) isFree() bool { return o.etcd == staying && !o.drain && o.disk.IsWhole() }

// drainAndCheck sees to it that the cluster can do without the node, and loses no more by that than the plan named.
func (r *run) drainAndCheck(ctx context.Context, n node, o outage, pace plan.Pace) error {
	if err := r.checkQuorum(ctx, n, o.etcd); err != nil {
		return err
	}
	if n.IsEmpty() || (n.Phase == live.Joining && !r.hasAPI(ctx)) {
		return nil // It has no pods.
	}
	if err := r.refuseNewLosses(ctx, n.Node.Node, o.disk); err != nil || !o.drain {
		return err
	}
	patience := time.Minute
	if pace.AwaitsAPI {
		patience = apiTimeout
	}
	api, err := r.AwaitAPI(ctx, patience)
	if err != nil {
		return fmt.Errorf("it cannot be drained: %w; mend that first, or use slipway node replace --force", err)
	}
	// A dead kubelet would never confirm that a pod has stopped.
	if object, err := api.Node(ctx, n.Name); err != nil || (o.etcd == leaving && !kubeobj.IsReady(object)) {
		return kube.IgnoreNotFound(err)
	}
	if o.etcd == leaving && n.IsSilent() {
		return r.drainWhileReady(ctx, api, n, o.disk, pace.DrainTimeout)
	}
	return r.drain(ctx, api, n, o.disk, pace.DrainTimeout)
}

// drainWhileReady is for a node that may have just died. The API calls that Ready for almost a minute more.
func (r *run) drainWhileReady(ctx context.Context, api *kube.Client, n node, disk plan.Disk, timeout time.Duration) error {
	draining, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		awaitNotReady(draining, api, n.Name)
		stop()
	}()
	if err := r.drain(draining, api, n, disk, timeout); draining.Err() == nil || ctx.Err() != nil {
		return err
	}
	return r.refuseNewLosses(ctx, n.Node.Node, disk)
}

// awaitNotReady returns false if ctx ends first.
func awaitNotReady(ctx context.Context, api *kube.Client, name string) bool {
	for {
		if object, err := api.Node(ctx, name); kube.IgnoreNotFound(err) == nil && !kubeobj.IsReady(object) {
			return true
		}
		if !retry.Sleep(ctx, time.Second) {
			return false
		}
	}
}

func (r *run) hasAPI(ctx context.Context) bool {
	_, err := r.AwaitAPI(ctx, 5*time.Second)
	return err == nil
}

// refuseNewLosses looks again at what a node holds.
func (r *run) refuseNewLosses(ctx context.Context, n live.Node, disk plan.Disk) error {
	named := r.Plan.Losses()
	if disk.IsWhole() || named.Cover(n.Name, effect.On(effect.Volumes, diff.Minus, n.Name, "")) {
		return nil
	}
	workloads, err := r.workloadsOf(ctx, n.Name)
	if err != nil {
		return fmt.Errorf("its volumes cannot be listed: %w", err)
	}
	for _, loss := range disk.Losses(workloads, n) {
		if !named.Cover(n.Name, loss) {
			return fmt.Errorf("%s would be lost, which the plan did not name; run the command again", loss.What)
		}
	}
	return nil
}

func (r *run) workloadsOf(ctx context.Context, name string) (workloads live.Workloads, err error) {
	err = r.WithAPI(ctx, func(ctx context.Context, _ *kube.Client) error {
		workloads = observe.Workloads(ctx, r.Client, name)
		return workloads.Unknown
	})
	return workloads, err
}

// drain leaves a node that it could not empty schedulable, as it found it.
func (r *run) drain(ctx context.Context, api *kube.Client, n node, disk plan.Disk, timeout time.Duration) error {
	name, objects := n.Name, &kube.Objects{Client: api}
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
	err := api.Drain(ctx, name, timeout, waiver, func(pods string) { r.Progress(name, "draining: "+pods) })
	if err == nil {
		err = r.refuseNewLosses(ctx, n.Node.Node, disk) // A volume may have been made until the cordon held.
	}
	if err != nil {
		undoing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = api.Uncordon(undoing, name) // Else the next apply does it.
	}
	return err
}

func (r *run) uncordon(ctx context.Context, name string) error {
	return r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error { return api.Uncordon(ctx, name) })
}

// mark also lifts a cordon of Slipway's, as the node is then as it should be.
func (r *run) mark(ctx context.Context, name string, marks kubeobj.Marks) error {
	return r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
		return errors.Join(api.Mark(ctx, name, marks), api.Uncordon(ctx, name))
	})
}
