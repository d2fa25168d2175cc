package resolve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/artifact"
	"slipway/internal/config/chart"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// Helm is what it takes to render charts.
type Helm struct {
	Kubernetes versions.Kubernetes
	// Fetch returns the path of a chart's archive.
	Fetch func(context.Context, artifact.Chart) (string, error)
	// Cluster is nil when working offline.
	Cluster Releases
}

// ErrNotFetched is Fetch's answer when working offline.
var ErrNotFetched = errors.New("it has not been fetched yet")

// Releases is the cluster that charts are rendered for.
type Releases interface {
	// Secret returns the data of one in kube-system; nil if there is none, or no cluster yet.
	Secret(ctx context.Context, name string) (map[string][]byte, error)
	// ServeAPI returns an address at which the API can be read until ctx ends; "" if there is no cluster yet.
	ServeAPI(ctx context.Context) (string, error)
}

// Chart is what a chart has besides its objects.
type Chart struct {
	Addon string
	// Held is set if it was not rendered. Its objects are then neither applied nor pruned.
	Held bool
	// Event is empty if the cluster has this very rendering.
	Event chart.Event
	Hooks []Manifest
	// Digest is that of the chart and its values. PublicDigest leaves secret values out.
	Digest, PublicDigest string
	// Mask hides its secret values in a message.
	Mask *strings.Replacer
}

// Due returns the hooks that run "pre" or "post" the chart's objects, in order.
func (c Chart) Due(when string) []Manifest {
	due := slices.DeleteFunc(slices.Clone(c.Hooks), func(m Manifest) bool {
		return !slices.Contains(chart.HookPhases(m.Object), when+"-"+string(c.Event))
	})
	// Among equals, what a pod may need comes before the pod.
	rank := func(m Manifest) string { return fmt.Sprint(kubeobj.RunsToItsEnd(m.Object), m.Object.GetName()) }
	slices.SortStableFunc(due, func(a, b Manifest) int {
		return cmp.Or(cmp.Compare(chart.HookWeight(a.Object), chart.HookWeight(b.Object)), cmp.Compare(rank(a), rank(b)))
	})
	return due
}

// ChartOf names a chart that is not local.
func ChartOf(helm *spec.Helm) artifact.Chart {
	return artifact.Chart{Repo: helm.Repo, Name: helm.Chart, Version: string(helm.Version)}
}

const recordKey = "record"

// release is one add-on's chart on its way to being objects.
type release struct {
	Helm
	addon  spec.Addon
	values chartValues
	local  localChart
	result Chart
}

func (h Helm) render(ctx context.Context, addon spec.Addon, recorder *Recorder, problems *problem.List) (Chart, []Manifest) {
	r := release{Helm: h, addon: addon, values: valuesOf(addon.Helm, problems), result: Chart{Addon: addon.Name, Held: true}}
	r.result.Mask = revision.MaskOf(r.values.secrets)
	at := addon.Helm.At
	if problems.Has(at) {
		return r.result, nil
	}
	scratch, err := os.MkdirTemp("", "slipway-chart-")
	defer os.RemoveAll(scratch)
	if err == nil && addon.Helm.IsLocal() {
		r.local, err = recorder.localChart(addon, scratch)
	}
	if err != nil {
		problems.Errorf(at.Field("chart"), "%v", err)
		return r.result, nil
	}
	defer r.record(ctx, recorder, scratch, problems)
	stored, err := r.stored(ctx)
	if err != nil {
		problems.Warnf(at, "is left as it is until the next apply, since the cluster cannot be asked what it has of it: %v", err)
		return r.result, nil
	}
	objects, err := r.objects(ctx, stored, problems)
	switch {
	case errors.Is(err, ErrNotFetched):
		problems.Warnf(at, "is left out, as this command works offline and %v; plan, images mirror and bundle create fetch it", err)
	case err != nil && r.values.lacking != "":
		problems.Warnf(at, "is left out, as it does not render without %s: %s", r.values.lacking, r.result.Mask.Replace(err.Error()))
	case err != nil:
		problems.Errorf(at, "%s", r.result.Mask.Replace(err.Error()))
	}
	r.result.Held = err != nil
	return r.result, objects
}

// record keeps a local chart for the history of a cluster. An apply can do without that.
func (r *release) record(ctx context.Context, recorder *Recorder, scratch string, problems *problem.List) {
	at := r.addon.Helm.At
	if r.Cluster == nil || !r.addon.Helm.IsLocal() || problems.Has(at) {
		return
	}
	if err := recorder.keepChart(ctx, r.addon.Name, r.local, scratch); err != nil {
		problems.Warnf(at, "cannot be kept for a rollback: %v", err)
	}
}

func (r *release) recordName() string { return "slipway-chart-" + r.addon.Name }

// stored returns the packed Record of the last apply, if there was one.
func (r *release) stored(ctx context.Context) ([]byte, error) {
	if r.Cluster == nil {
		return nil, nil
	}
	data, err := r.Cluster.Secret(ctx, r.recordName())
	return data[recordKey], err
}

func (r *release) objects(ctx context.Context, packed []byte, problems *problem.List) (_ []Manifest, err error) {
	r.digest()
	var old chart.Record
	if packed != nil {
		if old, err = chart.Unpack("the Secret kube-system/"+r.recordName(), packed); err != nil {
			return nil, err
		}
	}
	record := old
	if old.Digest != r.result.Digest {
		r.result.Event = chart.Install
		if old.Namespace == r.addon.Helm.Namespace {
			r.result.Event = chart.Upgrade
		}
		if record, err = r.renderAnew(ctx); err != nil {
			return nil, err
		}
		if packed, err = record.Pack(); err != nil {
			return nil, err
		}
	}
	hidden := chart.Hidden{}
	maps.Copy(hidden, old.Hidden)
	maps.Copy(hidden, record.Hidden)
	r.result.Mask = revision.MaskOf(slices.AppendSeq(r.values.secrets, maps.Keys(hidden)))
	objects := r.sort(parsePrinted(r.addon.Name, r.addon.Helm.At, record.Rendered, problems), hidden)
	if r.Cluster == nil {
		return objects, nil
	}
	secret := ManifestsOf(r.addon.Name, r.addon.Helm.At, []map[string]any{{"apiVersion": "v1", "kind": "Secret",
		"metadata": map[string]any{"name": r.recordName(), "namespace": spec.DefaultNamespace}, "data": map[string]any{recordKey: packed}}})[0]
	secret.Last = true
	return append(objects, secret), nil
}

func (r *release) digest() {
	helm := r.addon.Helm
	content := cmp.Or(r.local.digest, ChartOf(helm).String())
	r.result.Digest = revision.Hash([]any{content, helm.Namespace, r.values.real})
	r.result.PublicDigest = revision.Hash([]any{content, helm.Namespace, r.values.public})
}

func (r *release) renderAnew(ctx context.Context) (record chart.Record, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	helm := r.addon.Helm
	decoy := chart.Release{Chart: r.local.path, Name: r.addon.Name, Namespace: helm.Namespace, Values: r.values.decoy,
		Kubernetes: versions.Choose(r.Kubernetes).String()}
	if !helm.IsLocal() {
		if decoy.Chart, err = r.Fetch(ctx, ChartOf(helm)); err != nil {
			return record, err
		}
	}
	actual := decoy
	actual.Values, actual.IsUpgrade = r.values.real, r.result.Event == chart.Upgrade
	if r.Cluster != nil {
		if actual.API, err = r.Cluster.ServeAPI(ctx); err != nil {
			return record, err
		}
	}
	rendered, err := actual.Render(ctx)
	if err != nil {
		return record, err
	}
	other, _ := decoy.Render(ctx) // If the chart refuses the decoy, every value is hidden.
	return chart.Record{Digest: r.result.Digest, Namespace: helm.Namespace, Rendered: string(rendered),
		Hidden: chart.FindHidden(objectsOf(rendered), objectsOf(other))}, nil
}

func objectsOf(rendered []byte) (objects []*unstructured.Unstructured) {
	for _, manifest := range parsePrinted("", problem.Place{}, string(rendered), &problem.List{}) {
		objects = append(objects, manifest.Object)
	}
	return objects
}

// sort takes the hooks out, and gives each object what helm would on installing it.
func (r *release) sort(rendered []Manifest, hidden chart.Hidden) (objects []Manifest) {
	for _, m := range rendered {
		m.Hidden, m.Keep = hidden, chart.IsKept(m.Object)
		if isOfWholeCluster(m.Object, rendered) {
			m.Object.SetNamespace("")
		} else if m.Object.GetNamespace() == "" {
			m.Object.SetNamespace(r.addon.Helm.Namespace)
		}
		if phases := chart.HookPhases(m.Object); len(phases) == 0 {
			objects = append(objects, m)
		} else if chart.RunsOnApply(phases) {
			r.result.Hooks = append(r.result.Hooks, m)
		}
	}
	return objects
}

var clusterKinds = []string{"Namespace", "PersistentVolume", "ClusterRole", "ClusterRoleBinding", "CustomResourceDefinition", "APIService", "PriorityClass",
	"StorageClass", "IngressClass", "RuntimeClass", "CSIDriver", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration",
	"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}

// isOfWholeCluster is for the plan's words. For a kind that it misses, the API's client drops the namespace.
func isOfWholeCluster(object *unstructured.Unstructured, rendered []Manifest) bool {
	group := object.GroupVersionKind().Group
	if group == "" || strings.HasSuffix(group, ".k8s.io") {
		return slices.Contains(clusterKinds, object.GetKind())
	}
	return slices.ContainsFunc(rendered, func(m Manifest) bool {
		field := func(path ...string) string {
			text, _, _ := unstructured.NestedString(m.Object.Object, append([]string{"spec"}, path...)...)
			return text
		}
		return m.Object.GetKind() == "CustomResourceDefinition" && field("group") == group && field("names", "kind") == object.GetKind() &&
			field("scope") == "Cluster"
	})
}
