package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/provider"
)

func (r *run) removeNodes(ctx context.Context, work plan.RemoveNodes) error {
	a := r.removal("removed", work.Pace, false)
	if work.Closes {
		a.before = func(ctx context.Context, _ []string) error { return r.Backend.Groups.Close(ctx, work.Pool) }
	}
	return r.roll(ctx, work.Nodes, work.Pace, a)
}

// removal is the act that takes nodes out of etcd, the provider and the API. force gives up a machine that cannot be reached.
func (r *run) removal(participle string, pace plan.Pace, force bool) act {
	a := act{participle: participle, destroys: true}
	a.outage = func(n node) outage {
		o := outage{etcd: leaving, drain: pace.Drain}
		if n.Stays {
			o.disk = plan.DiskInReplacement(r.Seen, n.Node.Node, r.Target.Pool(n.Pool).Revision)
		}
		return o
	}
	a.do = func(ctx context.Context, n node, _ rollout.Turn) (rollout.Outcome, error) {
		if err := r.retire(ctx, n, force); err != nil {
			return rollout.Unproven, r.failure(n.Name, "was not "+participle, n.began, err)
		}
		r.Done(n.Name, "removed")
		return rollout.Proven, nil
	}
	return a
}

// retire takes away a node that the cluster can do without.
func (r *run) retire(ctx context.Context, n node, force bool) error {
	if err := r.noteMachines(); err != nil {
		return err
	}
	onlyCopy := r.isOnlyCopy(n)
	if !onlyCopy {
		if err := r.removeMember(ctx, n); err != nil {
			return err
		}
	}
	r.Progress(n.Name, "destroying the machine")
	if !n.IsAbsent() || !r.IsGrouped(n.Pool) {
		how := provider.Removal{KeepEtcd: onlyCopy, Force: force || n.IsSilent(), Shrink: !n.Stays, DropVolumes: !n.Stays, DropBackups: !n.Stays}
		if err := r.Backend.Machines.Destroy(ctx, n.Machine, how); err != nil {
			return err
		}
	}
	r.nodes.update(n.Name, (*node).setAbsent)
	if onlyCopy || !r.Record().Founded {
		return nil
	}
	if err := r.revokeNode(ctx, n); err != nil {
		return err
	}
	if !n.Stays || r.KeptDir == "" {
		if err := r.releaseClaims(ctx, n.Name); err != nil {
			return err
		}
	}
	return r.deleteNode(ctx, n.Name)
}

// releaseClaims deletes the claims whose volumes have gone with a node, so that their pods can start elsewhere with new ones.
func (r *run) releaseClaims(ctx context.Context, name string) error {
	named := r.Plan.Losses()
	if named == nil {
		return nil
	}
	workloads, err := r.workloadsOf(ctx, name)
	for _, volume := range workloads.VolumesOn(name) {
		claim := volume.Spec.ClaimRef
		if !kubeobj.IsProvisioned(volume) || !slices.ContainsFunc(named, plan.LossOf(volume, "").IsOnSame) {
			r.Warn(fmt.Sprintf("the claim %s/%s stays bound to a volume of %s; delete it, so that its pod can start elsewhere", claim.Namespace,
				claim.Name, name))
			continue
		}
		err = errors.Join(err, r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
			err := api.Core.PersistentVolumeClaims(claim.Namespace).Delete(ctx, claim.Name, *meta.NewPreconditionDeleteOptions(string(claim.UID)))
			if kube.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) { // In a conflict, the name is another claim's by now.
				return err
			}
			return kube.IgnoreNotFound(api.Core.PersistentVolumes().Delete(ctx, volume.Name, meta.DeleteOptions{}))
		}))
	}
	return err
}

// clearRemains removes what an earlier machine of this name left in the cluster.
func (r *run) clearRemains(ctx context.Context, name string) error {
	n, err := r.look(ctx, name, lookFor{})
	switch {
	case err != nil || r.isOnlyCopy(n):
		return err
	case !n.IsEmpty():
		return errors.New("its machine has become a node since the plan was made; run the command again")
	}
	if err := r.removeMember(ctx, n); err != nil {
		return err
	}
	if n.IsAbsent() {
		if err := r.Backend.Machines.Destroy(ctx, n.Wanted, provider.Removal{}); err != nil {
			return err
		}
	}
	return r.deleteNode(ctx, name)
}

func (r *run) deleteNode(ctx context.Context, name string) error {
	return r.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
		return kube.IgnoreNotFound(api.Core.Nodes().Delete(ctx, name, meta.DeleteOptions{}))
	})
}
