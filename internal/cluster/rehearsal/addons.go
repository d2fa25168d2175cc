package rehearsal

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/config"
	"slipway/internal/config/chart"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/paths"
)

func keyOf(m resolve.Manifest) string {
	return fmt.Sprint(m.Addon, " ", m.Object.GroupVersionKind(), " ", m.Object.GetNamespace(), "/", m.Object.GetName())
}

// fitAddons keeps an add-on whose pods cannot start, since the API still judges
// its objects, and leaves out only what would stand in the way.
func (s *standIn) fitAddons(ctx context.Context) {
	c := &s.Cluster.Spec
	s.dropCloudAddons(c)
	s.fitChartValues()
	manifests := s.writtenObjects(ctx)
	stalled, incomplete, defined := map[string]bool{}, map[string]bool{}, map[string]bool{}
	hasPods := map[string]bool{}
	for _, m := range manifests {
		if group, _, _ := unstructured.NestedString(m.Object.Object, "spec", "group"); m.Object.GetKind() == "CustomResourceDefinition" {
			defined[group] = true
		}
		for _, image := range slices.Concat(textsAt(m.Object.Object, "initContainers", "image"), textsAt(m.Object.Object, "containers", "image")) {
			hasPods[m.Addon] = true
			if err := s.images.get(ctx, image); err != nil {
				s.notes.skipf(m.At, "the pods of %s %s do not start, as %v", m.Object.GetKind(), m.Object.GetName(), err)
				stalled[m.Addon] = true
			}
		}
	}
	// A kind may come from a controller that does not start, or from AWS.
	mayLackKinds := len(stalled) > 0 || c.Provider.Cloud() != nil
	for _, m := range manifests {
		why := s.obstacle(m, stalled[m.Addon])
		if isRun := kubeobj.RunsToItsEnd(m.Object) && len(chart.HookPhases(m.Object)) > 0; isRun && (stalled[m.Addon] || c.Provider.Cloud() != nil) {
			why = "a hook must end well, and this one may not"
		}
		if group := m.Object.GroupVersionKind().Group; mayLackKinds && !isBuiltIn(group) && !defined[group] {
			why = "no add-on defines its kind"
		}
		if why != "" {
			s.notes.skipf(m.At, "%s %s is left out, as %s", m.Object.GetKind(), m.Object.GetName(), why)
			s.skipped[keyOf(m)] = true
			// The rest of the add-on may need it to start, unless it is only a budget.
			incomplete[m.Addon] = incomplete[m.Addon] || m.Object.GetKind() != "PodDisruptionBudget"
		}
	}
	onAWS := c.Provider.Cloud() != nil
	for i, addon := range c.Addons {
		if onAWS && addon.Waits() && hasPods[addon.Name] && !stalled[addon.Name] {
			s.notes.skipf(addon.At, "its pods are not waited for, as they may need AWS")
		}
		if stalled[addon.Name] || incomplete[addon.Name] || onAWS {
			c.Addons[i].Wait, c.Addons[i].Timeout = new(false), 0
		}
	}
	if c.Kubernetes.CNI == "none" {
		s.notes.replacef(c.Kubernetes.At.Field("cni"), "the default pod network")
		c.Kubernetes.CNI = "default"
		if !c.Kubernetes.RunsKubeProxy() {
			s.notes.replacef(c.Kubernetes.At.Field("kubeProxy"), "kube-proxy, as its replacement may need its own pod network")
			c.Kubernetes.KubeProxy = nil
		}
	}
	if balancer := c.Platform.LoadBalancer; balancer != nil && balancer.Addresses != nil {
		s.notes.replacef(c.Platform.At.Field("loadBalancer"), "addresses of the stand-in's own network")
		balancer.Addresses = nil
	}
}

// writtenObjects lists the add-ons' objects and hooks, with their images as written.
func (s *standIn) writtenObjects(ctx context.Context) []resolve.Manifest {
	written := s.real.Written
	if slices.ContainsFunc(written.Charts, func(c resolve.Chart) bool { return c.Held }) {
		// It may render with made-up values. If not, applying the stand-in says why.
		fitted, _ := config.WithArtifacts(ctx, s.Input, &problem.List{})
		written = fitted.Written
	}
	manifests := slices.Clone(written.Objects)
	for _, chart := range written.Charts {
		manifests = append(manifests, chart.Hooks...)
	}
	return manifests
}

// fitChartValues makes up a single value. The keys of a whole file are not known.
func (s *standIn) fitChartValues() {
	for _, addon := range s.Cluster.Spec.Addons {
		if addon.Helm == nil {
			continue
		}
		var kept []spec.ValuesSource
		for i, values := range addon.Helm.ValuesFrom {
			source := &addon.Helm.ValuesFrom[i].Source
			switch what := s.missing[source]; {
			case what != "" && values.Path == "":
				s.notes.skipf(values.At, "the chart goes without the values in %s", what)
				continue
			case what != "":
				values.Source = *s.makeUp(source)
			}
			kept = append(kept, values)
		}
		addon.Helm.ValuesFrom = kept
	}
}

func isBuiltIn(group string) bool {
	others := []string{"gateway.networking.k8s.io", "snapshot.storage.k8s.io", "autoscaling.k8s.io"}
	return !strings.Contains(group, ".") || (strings.HasSuffix(group, ".k8s.io") && !slices.Contains(others, group))
}

// obstacle says why an object would break the stand-in, if it would.
func (s *standIn) obstacle(m resolve.Manifest, isStalled bool) string {
	kind := m.Object.GetKind()
	isCalled := kind == "APIService" || strings.HasSuffix(kind, "WebhookConfiguration")
	writesCNI := slices.ContainsFunc(textsAt(m.Object.Object, "hostPath", "path"), func(dir string) bool { return paths.Within(dir, cniDir) })
	switch {
	case isCalled && isStalled:
		return "its server does not start"
	case isCalled && slices.ContainsFunc(textsAt(m.Object.Object, "clientConfig", "url"), isBeyondTheNode):
		return "its server cannot be reached"
	case kind == "PodDisruptionBudget":
		return "a pool of one node could not be drained under it"
	case writesCNI && (s.Cluster.Spec.Kubernetes.CNI == "none" || s.Cluster.Spec.Provider.EKS != nil):
		return "it would clash with the default pod network"
	default:
		return ""
	}
}

func isBeyondTheNode(url string) bool {
	return !strings.HasPrefix(url, "https://127.") && !strings.HasPrefix(url, "https://localhost")
}

// textsAt finds, at any depth, a field of the mappings under a key.
func textsAt(value any, key, field string) (texts []string) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			texts = append(texts, textsAt(item, key, field)...)
		}
	case map[string]any:
		items, isList := value[key].([]any)
		if !isList {
			items = []any{value[key]}
		}
		for _, item := range items {
			mapping, _ := item.(map[string]any)
			if text, _ := mapping[field].(string); text != "" {
				texts = append(texts, text)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			texts = append(texts, textsAt(value[name], key, field)...)
		}
	}
	return texts
}

// dropCloudAddons leaves the platform to the programs that local nodes have for it.
func (s *standIn) dropCloudAddons(c *spec.ClusterSpec) {
	if c.Provider.Cloud() == nil {
		return
	}
	if storage := c.Platform.Storage; storage != nil {
		s.notes.replacef(c.Platform.At.Field("storage"), "the nodes' disks stand in for EBS")
		storage.Path, storage.KMSKey = paths.VolumeDir, ""
	}
	if c.WorkloadRoles != nil {
		s.notes.skipf(c.At.Field("workloadRoles"), "pods get no AWS roles")
	}
	c.WorkloadRoles = nil
	c.Addons = without(c.Addons, func(addon *spec.Addon) bool {
		if addon.EKS != nil {
			s.notes.skipf(addon.At, "only EKS can run it")
		}
		return addon.EKS != nil
	})
}
