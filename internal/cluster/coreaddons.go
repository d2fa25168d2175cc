package cluster

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/kube"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

const coreAddonsSubject = "cluster DNS and proxy"

// startingAnnotation marks CoreDNS's Deployment while a new cluster runs only its first pod.
const startingAnnotation = "slipway/starting"

func (p planner) planCoreAddons() {
	if p.IsHosted() {
		return
	}
	dns, proxy := p.target.Images.Of(versions.CoreDNS), p.target.Images.Of(versions.KubeProxy)
	digest := revision.Hash([]string{string(p.target.CoreAddons), dns, proxy})
	isChanged := digest != p.record.CoreAddons || p.New
	if !isChanged && p.record.DNSSpread {
		return
	}
	step := plan.Step{Action: plan.Configure, Subject: coreAddonsSubject, Disruption: plan.Reload}
	op := diff.Plus
	if p.record.CoreAddons != "" {
		op, step.Disruption, step.Reason, step.Restarts = diff.Tilde, plan.Restart, "their images change", []string{versions.CoreDNS, versions.KubeProxy}
	}
	if isChanged {
		step.Changes = []diff.Line{{Op: op, What: versions.CoreDNS, Note: dns}, {Op: op, What: versions.KubeProxy, Note: proxy}}
	} else {
		step.Reason, step.Restarts = "CoreDNS is spread over the nodes", []string{versions.CoreDNS}
		step.Changes = []diff.Line{{Op: op, What: versions.CoreDNS, Note: "its pods are replaced one by one"}}
	}
	if p.record.CoreAddons != "" && !p.record.DNSSpread {
		step.Changes = append(step.Changes, diff.Line{Op: diff.Plus, What: "PodDisruptionBudget kube-system/" + addon.DNSBudget,
			Note: "unless CoreDNS has one"})
	}
	p.add(step, func(r *run, ctx context.Context) error {
		defer r.reporter.Done(coreAddonsSubject, "")
		objects, err := r.coreAddonObjects(ctx)
		if err != nil {
			return err
		}
		if !isChanged {
			objects = slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return !isDNS(o) && o.GetName() != addon.DNSBudget })
		}
		if r.New {
			err = r.installCoreAddons(ctx, objects)
		} else {
			err = r.changeCoreAddons(ctx, objects)
		}
		if err != nil {
			return err
		}
		return r.update(func(record *state.Record) { record.CoreAddons, record.DNSSpread = digest, true })
	})
}

func isDNS(object *unstructured.Unstructured) bool {
	return object.GetKind() == "Deployment" && object.GetName() == versions.CoreDNS
}

func isWorkload(object *unstructured.Unstructured) bool { return object.GetAPIVersion() == "apps/v1" }

// coreAddonObjects returns what the control plane's own kubeadm makes, and CoreDNS's budget.
func (r *run) coreAddonObjects(ctx context.Context) ([]*unstructured.Unstructured, error) {
	if _, err := r.awaitAPI(ctx, 2*apiTimeout); err != nil {
		return nil, err
	}
	var printed bytes.Buffer
	err := errors.New("no control-plane node can be reached")
	for _, n := range r.staying() {
		if n.isControlPlane() && err != nil {
			printed.Reset()
			err = r.call(ctx, n.Machine, paths.AgentPath, bytes.NewReader(r.target.CoreAddons), &printed, "core-addons", r.target.Kubernetes.String())
		}
	}
	var problems problem.List
	manifests := resolve.ParseManifests("", "kubeadm's output", printed.Bytes(), &problems)
	if err := errors.Join(err, problems.Err()); err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	err = r.withAPI(ctx, func(ctx context.Context, _ *kube.Client) error {
		objects = nil
		for _, manifest := range manifests {
			r.target.FinishCoreAddon(manifest.Object)
			isNeeded, err := r.keepTuning(ctx, manifest.Object)
			if err != nil {
				return err
			}
			if isNeeded {
				objects = append(objects, manifest.Object)
			}
		}
		budget, err := addon.BudgetForDNS(ctx, r.objects)
		if budget != nil && !slices.ContainsFunc(r.target.Addons, isDNSBudget) {
			objects = append(objects, budget)
		}
		return err
	})
	return objects, err
}

func isDNSBudget(m resolve.Manifest) bool {
	app, _, _ := unstructured.NestedString(m.Object.Object, "spec", "selector", "matchLabels", "k8s-app")
	return m.Object.GetKind() == "PodDisruptionBudget" && app == "kube-dns"
}

// keepTuning keeps the Corefile and the number of DNS pods, which are the user's to tune.
func (r *run) keepTuning(ctx context.Context, object *unstructured.Unstructured) (isNeeded bool, err error) {
	isCorefile := object.GetKind() == "ConfigMap" && object.GetName() == versions.CoreDNS
	if !isCorefile && !isDNS(object) {
		return true, nil
	}
	live, err := r.objects.Get(ctx, object)
	if err != nil || live == nil {
		return true, err
	}
	// An interrupted creation may have left the one replica that it starts with.
	if replicas, found, _ := unstructured.NestedInt64(live.Object, "spec", "replicas"); found && live.GetAnnotations()[startingAnnotation] == "" {
		err = unstructured.SetNestedField(object.Object, replicas, "spec", "replicas")
	}
	return !isCorefile, err
}

// installCoreAddons does not wait for the pods: the end of a first apply asks DNS from every node.
func (r *run) installCoreAddons(ctx context.Context, objects []*unstructured.Unstructured) error {
	apply := func(object *unstructured.Unstructured) error {
		return r.withAPI(ctx, func(ctx context.Context, _ *kube.Client) error {
			_, err := r.objects.Apply(ctx, object, false)
			return err
		})
	}
	// Workloads come second: a controller that misses their account backs off.
	var basics, workloads []*unstructured.Unstructured
	var dns *unstructured.Unstructured
	for _, object := range objects {
		switch {
		case isDNS(object) && r.expectedNodes() > 1 && !r.record.Restoring:
			// Both pods would land on the first node that is Ready, so the second waits for another.
			dns = object
			first := object.DeepCopy()
			first.SetAnnotations(map[string]string{startingAnnotation: "true"})
			_ = unstructured.SetNestedField(first.Object, int64(1), "spec", "replicas") // spec is a mapping.
			workloads = append(workloads, first)
		case isWorkload(object):
			workloads = append(workloads, object)
		default:
			basics = append(basics, object)
		}
	}
	if err := rollout.Each(basics, apply); err != nil {
		return err
	}
	if err := rollout.Each(workloads, apply); err != nil || dns == nil {
		return err
	}
	_ = addon.AwaitSecondDNSNode(ctx, r.objects, r.expectedNodes()) // A node that does not join fails its own step.
	return apply(dns)
}

// changeCoreAddons takes the path of any other add-on, but keeps no inventory: these are never pruned.
func (r *run) changeCoreAddons(ctx context.Context, objects []*unstructured.Unstructured) error {
	update := r.newUpdate(coreAddonsSubject)
	update.Own = func(addon.Change, bool) error { return nil }
	var basics, workloads []addon.Change
	for _, object := range objects {
		change := addon.Change{Addon: versions.CoreDNS, Object: object}
		if strings.Contains(object.GetName(), "proxy") || strings.Contains(object.GetName(), "proxier") {
			change.Addon = versions.KubeProxy
		}
		if !r.skips(protocol.CheckAddons) {
			change.Timeout = addon.DefaultTimeout + time.Duration(len(r.observed.objects))*30*time.Second // kube-proxy goes node by node.
		}
		if isWorkload(object) {
			workloads = append(workloads, change)
		} else {
			basics = append(basics, change)
		}
	}
	update.Changes, update.Verify = slices.Concat(basics, workloads), r.clusterBaseline(ctx)
	return update.Run(ctx)
}
