package kube

import (
	"maps"
	"slices"
	"strings"
)

// KubeletFlags make a node register with the marks, as far as it may. The CLI
// or the join service adds the rest.
func (m Marks) KubeletFlags() []string {
	var flags, labels []string
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		if isOwnToSet(key) {
			labels = append(labels, key+"="+m.Labels[key])
		}
	}
	if labels != nil {
		flags = append(flags, "--node-labels="+strings.Join(labels, ","))
	}
	if taints := m.TaintTexts(); taints != nil {
		flags = append(flags, "--register-with-taints="+strings.Join(taints, ","))
	}
	return flags
}

// TaintTexts returns the taints as kubelet's flag has them.
func (m Marks) TaintTexts() (texts []string) {
	for _, taint := range m.Taints {
		texts = append(texts, taint.ToString())
	}
	return texts
}

// isOwnToSet reports whether kubelet takes a label; it refuses most of Kubernetes' own.
func isOwnToSet(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return domain == "node.kubernetes.io" || key == "topology.kubernetes.io/zone" || key == "topology.kubernetes.io/region" ||
		(!strings.HasSuffix(domain, "kubernetes.io") && !strings.HasSuffix(domain, "k8s.io"))
}
