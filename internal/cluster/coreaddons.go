package cluster

import (
	"bytes"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/kube"
	"slipway/internal/plan"
	"slipway/internal/problem"
	"slipway/internal/resolve"
	"slipway/internal/revision"
	"slipway/internal/rollout"
	"slipway/internal/state"
	"slipway/internal/versions"
)

const coreAddonsSubject = "cluster DNS and proxy"

func (p planner) planCoreAddons() {
	if p.IsHosted() {
		return
	}
	dns, proxy := p.target.Images.Of(versions.CoreDNS), p.target.Images.Of(versions.KubeProxy)
	digest := revision.Hash([]string{string(p.target.CoreAddons), dns, proxy})
	if digest == p.record.CoreAddons && !p.New {
		return
	}
	step := plan.Step{Action: plan.Configure, Subject: coreAddonsSubject, Disruption: plan.Reload}
	op := plan.Plus
	if p.record.CoreAddons != "" {
		op, step.Disruption, step.Reason, step.Restarts = plan.Tilde, plan.Restart, "their images change", []string{versions.CoreDNS, versions.KubeProxy}
	}
	step.Changes = []plan.Line{{Op: op, What: versions.CoreDNS, Note: dns}, {Op: op, What: versions.KubeProxy, Note: proxy}}
	p.add(step, func(r *run, ctx context.Context) error {
		if err := r.installCoreAddons(ctx); err != nil {
			return err
		}
		return r.update(func(record *state.Record) { record.CoreAddons = digest })
	})
}

// installCoreAddons applies what the control plane's own kubeadm makes.
func (r *run) installCoreAddons(ctx context.Context) error {
	if _, err := r.awaitAPI(ctx, 2*apiTimeout); err != nil {
		return err
	}
	var printed bytes.Buffer
	err := errors.New("no control-plane node can be reached")
	for _, n := range r.staying() {
		if n.isControlPlane() && err != nil {
			printed.Reset()
			err = r.call(ctx, n.Machine, revision.AgentPath, bytes.NewReader(r.target.CoreAddons), &printed, "core-addons", r.target.Kubernetes.String())
		}
	}
	var problems problem.List
	manifests := resolve.ParseManifests("", "kubeadm's output", printed.Bytes(), &problems)
	if err := errors.Join(err, problems.Err()); err != nil {
		return err
	}
	// Workloads come second: a controller that misses their account backs off.
	var basics, workloads []*unstructured.Unstructured
	for _, manifest := range manifests {
		if r.target.FinishCoreAddon(manifest.Object); manifest.Object.GetAPIVersion() == "apps/v1" {
			workloads = append(workloads, manifest.Object)
		} else {
			basics = append(basics, manifest.Object)
		}
	}
	apply := func(object *unstructured.Unstructured) error {
		return r.withAPI(ctx, func(ctx context.Context, _ *kube.Client) error { return r.applyCoreAddon(ctx, object) })
	}
	if err := rollout.Each(basics, apply); err != nil {
		return err
	}
	return rollout.Each(workloads, apply)
}

// applyCoreAddon keeps the Corefile and the number of DNS pods, which are the user's to tune.
func (r *run) applyCoreAddon(ctx context.Context, object *unstructured.Unstructured) error {
	live, err := r.objects.Get(ctx, object)
	if err != nil {
		return err
	}
	if live != nil && object.GetName() == versions.CoreDNS {
		if object.GetKind() == "ConfigMap" {
			return nil
		}
		if replicas, found, _ := unstructured.NestedInt64(live.Object, "spec", "replicas"); found {
			_ = unstructured.SetNestedField(object.Object, replicas, "spec", "replicas")
		}
	}
	_, err = r.objects.Apply(ctx, object, false)
	return err
}
