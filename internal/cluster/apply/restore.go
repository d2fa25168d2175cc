package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/checks"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
	"slipway/internal/sys/retry"
)

func (r *run) destroyMachines(ctx context.Context, work plan.DestroyMachines) error {
	return rollout.Each(work.Machines, func(machine provider.Machine) error {
		return r.Backend.Machines.Destroy(ctx, machine, provider.Removal{Force: true, DropBackups: slices.Contains(work.Leaving, machine.Name)})
	})
}

// checkDisks looks again at what machines hold that are about to go with no drain.
func (r *run) checkDisks(ctx context.Context, work plan.CheckDisks) error {
	return rollout.Each(work.Nodes, func(n live.Node) error {
		if err := r.refuseNewLosses(ctx, n, work.Disks[n.Name]); err != nil {
			return fmt.Errorf("x %s was not destroyed: %w", n.Name, err)
		}
		return nil
	})
}

func (r *run) deleteStaleNodes(ctx context.Context, work plan.DeleteStaleNodes) error {
	if _, err := r.AwaitAPI(ctx, 2*apiTimeout); err != nil {
		return err
	}
	if err := r.refuseRevokedNodes(ctx); err != nil {
		return err
	}
	return r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
		// Nodes first: the machine of one that joins meanwhile is then in the second list.
		objects, err := api.Core.Nodes().List(ctx, meta.ListOptions{LabelSelector: protocol.PoolLabel})
		if err != nil {
			return err
		}
		machines, err := r.Machines(ctx)
		if err != nil {
			return err
		}
		kept := slices.Clone(work.Spare)
		for _, machine := range machines {
			kept = append(kept, machine.Name)
		}
		for _, object := range objects.Items {
			if slices.Contains(kept, object.Name) {
				continue
			}
			if err := api.DeleteNodeAndPods(ctx, object.Name); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *run) enrolAgain(ctx context.Context, work plan.EnrolAgain) error {
	return rollout.Each(work.Nodes, func(name string) error {
		defer r.Done(name, "")
		return r.enrol(ctx, name, enrolAs{}) // A node keeps the marks of its first enrolment.
	})
}

func (r *run) reachWorkers(ctx context.Context, work plan.ReachWorkers) error {
	return rollout.Each(work.Nodes, func(name string) error {
		seen := observe.Node(ctx, r.Client, r.nodes.get(name).Machine)
		if !seen.IsJoined() {
			return r.moveDNSOff(ctx, name)
		}
		r.nodes.update(name, func(n *node) { n.Node.Node = seen })
		return r.enrolAgain(ctx, plan.EnrolAgain{Nodes: []string{name}})
	})
}

// moveDNSOff spares the cluster the five minutes after which Kubernetes would do so. A node that stays Ready only lacks a way in.
func (r *run) moveDNSOff(ctx context.Context, name string) error {
	defer r.Done(name, "")
	r.Progress(name, "waiting until Kubernetes sees that it is away")
	waiting, cancel := context.WithTimeout(ctx, 90*time.Second)
	defer cancel()
	if !awaitNotReady(waiting, r.objects.Client, name) {
		return ctx.Err()
	}
	retry.Sleep(ctx, time.Second) // Its taint follows, and keeps the successors away.
	return r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
		pods := api.Core.Pods(meta.NamespaceSystem)
		listed, err := pods.List(ctx, meta.ListOptions{LabelSelector: "k8s-app=kube-dns", FieldSelector: "spec.nodeName=" + name})
		for _, pod := range listed.Items {
			err = errors.Join(err, kube.IgnoreNotFound(pods.Delete(ctx, pod.Name, meta.DeleteOptions{})))
		}
		return err
	})
}

func (r *run) checkRestored(ctx context.Context) error {
	defer r.Done(r.Name, "")
	nodes := r.nodes.where(node.IsJoined).live()
	err := r.awaitDNS(ctx, nodes)
	if err == nil {
		health := checks.Health{Results: r.check.Inspect(ctx, nodes, checks.Options{Owner: "apply", Skip: r.Skip})}
		if !r.skips(protocol.CheckNewService) && !r.skips(protocol.CheckDNS) {
			r.Progress(r.Name, "trying a new Service from every node")
			health.Results = append(health.Results, r.check.TryNewService(ctx, nodes, 90*time.Second)...)
		}
		err = health.Err()
	}
	if err != nil && ctx.Err() == nil {
		return errors.Join(err, sentence("The restore is through. The fault may be in the backup; mend it with kubectl or slipway apply, and see slipway check."))
	}
	return ctx.Err()
}
