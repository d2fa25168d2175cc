package kubeobj

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Marks are the labels and taints that Slipway gives a node.
type Marks struct {
	Labels map[string]string `json:"labels,omitempty"`
	Taints []core.Taint      `json:"taints,omitempty"`
}

// MarksAnnotation remembers which are Slipway's, so that others' stay.
const MarksAnnotation = "slipway/marks"

// WithMarks returns a copy of the node that has these marks in place of
// Slipway's earlier ones.
func WithMarks(node *core.Node, marks Marks) *core.Node {
	marked, old := node.DeepCopy(), Annotation[Marks](node, MarksAnnotation)
	marked.Labels = maps.Collect(maps.All(marked.Labels))
	maps.DeleteFunc(marked.Labels, func(key, _ string) bool { _, ours := old.Labels[key]; return ours })
	maps.Copy(marked.Labels, marks.Labels)
	marked.Spec.Taints = append(slices.DeleteFunc(marked.Spec.Taints, func(taint core.Taint) bool {
		return slices.ContainsFunc(slices.Concat(old.Taints, marks.Taints), func(ours core.Taint) bool { return ours.MatchTaint(&taint) })
	}), marks.Taints...)
	encoded, _ := json.Marshal(marks) // Plain data.
	meta.SetMetaDataAnnotation(&marked.ObjectMeta, MarksAnnotation, string(encoded))
	return marked
}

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
