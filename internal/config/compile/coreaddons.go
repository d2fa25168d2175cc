package compile

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

func coreAddonConfig(in Inputs) []byte {
	return toYAML(clusterConfiguration(in), fields{
		"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration", "mode": "nftables",
		// The kernel sizes the table by itself, and a container may not.
		"conntrack":         fields{"maxPerCore": 0},
		"nodePortAddresses": []string{"primary"},
	})
}

// FinishCoreAddons fits kubeadm's DNS and proxy objects to the cluster.
func (d *Desired) FinishCoreAddons(manifests []resolve.Manifest, kubernetes spec.Kubernetes) error {
	for _, manifest := range manifests {
		d.finishPod(manifest.Object)
	}
	find := func(kind, name string) int {
		return slices.IndexFunc(manifests, func(m resolve.Manifest) bool { return m.Object.GetKind() == kind && m.Object.GetName() == name })
	}
	if dns := find("Deployment", versions.CoreDNS); dns >= 0 && len(kubernetes.DNS.Forward) > 0 {
		// CoreDNS would read a new Corefile by itself, but only after the change had been checked.
		annotatePods(manifests[dns].Object, "slipway/forward", revision.Hash(forwardBlocks(kubernetes.DNS)))
	}
	configMap, daemonSet := find("ConfigMap", versions.KubeProxy), find("DaemonSet", versions.KubeProxy)
	if len(kubernetes.KubeProxySettings()) == 0 || configMap < 0 || daemonSet < 0 {
		return nil
	}
	manifests[configMap].Last = true // The old pods may still read it.
	return configureProxy(manifests[configMap].Object, manifests[daemonSet].Object, kubernetes.KubeProxySettings())
}

func podOf(workload *unstructured.Unstructured) fields {
	pod, _, _ := unstructured.NestedFieldNoCopy(workload.Object, "spec", "template", "spec")
	podFields, _ := pod.(fields)
	return podFields
}

func annotatePods(workload *unstructured.Unstructured, name, value string) {
	_ = unstructured.SetNestedField(workload.Object, value, "spec", "template", "metadata", "annotations", name) // Each is a mapping, or missing.
}

func (d *Desired) finishPod(object *unstructured.Unstructured) {
	pod := podOf(object)
	for _, container := range mappings(pod, "containers") {
		program := text(container, "name")
		container["image"] = d.Images.Of(program)
		if probe, ok := container["readinessProbe"].(fields); ok && program == versions.CoreDNS {
			// At the default of 10, a new pod would answer for that long before it gets a query.
			probe["periodSeconds"] = int64(1)
		}
	}
	// kubeadm's pods avoid each other, but in a rollout also the old ones, and so may end up together.
	avoided, _, _ := unstructured.NestedFieldNoCopy(pod, "affinity", "podAntiAffinity")
	avoidedFields, _ := avoided.(fields)
	for _, preference := range mappings(avoidedFields, "preferredDuringSchedulingIgnoredDuringExecution") {
		if term, ok := preference["podAffinityTerm"].(fields); ok && object.GetKind() == "Deployment" {
			term["matchLabelKeys"] = []any{"pod-template-hash"}
		}
	}
}

// configureProxy puts the config into each pod. From the ConfigMap, a bad
// one would reach every node at once, and a minute after the change was checked.
func configureProxy(configMap, daemonSet *unstructured.Unstructured, settings fields) error {
	const file, annotation = "config.conf", "slipway/config"
	var config fields
	if err := yaml.Unmarshal([]byte(text(configMap.Object, "data", file)), &config); err != nil {
		return fmt.Errorf("cannot read the config that kubeadm made for kube-proxy: %w", err)
	}
	merged := string(toYAML(spec.MergeFields(config, settings)))
	annotatePods(daemonSet, annotation, merged)
	for _, volume := range mappings(podOf(daemonSet), "volumes") {
		if text(volume, "configMap", "name") == versions.KubeProxy {
			delete(volume, "configMap")
			volume["projected"] = fields{"sources": []any{
				fields{"configMap": fields{"name": versions.KubeProxy, "items": []any{fields{"key": "kubeconfig.conf", "path": "kubeconfig.conf"}}}},
				fields{"downwardAPI": fields{"items": []any{fields{"path": file,
					"fieldRef": fields{"fieldPath": "metadata.annotations['" + annotation + "']"}}}}}}}
		}
	}
	// With no probe, a pod is ready until it crashes.
	if err := unstructured.SetNestedField(daemonSet.Object, int64(3), "spec", "minReadySeconds"); err != nil {
		return err
	}
	return unstructured.SetNestedField(configMap.Object, merged, "data", file)
}

const (
	forwardStart = "# BEGIN kubernetes.dns.forward of Slipway's spec\n"
	forwardEnd   = "# END kubernetes.dns.forward\n"
)

var forwardSection = regexp.MustCompile(`(?s)` + regexp.QuoteMeta(forwardStart) + `.*?` + regexp.QuoteMeta(forwardEnd))

// WithForwards returns a Corefile with the spec's domains in a section of their own. The rest is the user's.
func WithForwards(corefile string, dns spec.DNS) string {
	blocks := forwardBlocks(dns)
	if blocks != "" {
		blocks = forwardStart + blocks + forwardEnd
	}
	if forwardSection.MatchString(corefile) {
		return forwardSection.ReplaceAllLiteralString(corefile, blocks)
	}
	return blocks + corefile
}

func forwardBlocks(dns spec.DNS) string {
	var blocks strings.Builder
	for _, domain := range slices.Sorted(maps.Keys(dns.Forward)) {
		fmt.Fprintf(&blocks, "%s:53 {\n    errors\n    cache 30\n    forward . %s\n}\n", spec.Domain(domain), strings.Join(dns.Forward[domain], " "))
	}
	return blocks.String()
}
