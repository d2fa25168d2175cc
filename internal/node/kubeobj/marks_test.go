package kubeobj

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	core "k8s.io/api/core/v1"
)

func TestMarksReplaceSlipwaysOwnAndLeaveOthers(t *testing.T) {
	taint := func(key, value string) core.Taint {
		return core.Taint{Key: key, Value: value, Effect: core.TaintEffectNoSchedule}
	}
	// The node registered with its first taint, before it had the annotation.
	node := &core.Node{Spec: core.NodeSpec{Taints: []core.Taint{taint("theirs", ""), taint("batch", "1")}}}
	node.Labels = map[string]string{"theirs": "x"}
	for _, c := range []struct{ marks, want Marks }{
		{Marks{map[string]string{"tier": "a", "gpu": ""}, []core.Taint{taint("batch", "1")}},
			Marks{map[string]string{"theirs": "x", "tier": "a", "gpu": ""}, []core.Taint{taint("theirs", ""), taint("batch", "1")}}},
		{Marks{map[string]string{"tier": "b"}, []core.Taint{taint("batch", "2")}},
			Marks{map[string]string{"theirs": "x", "tier": "b"}, []core.Taint{taint("theirs", ""), taint("batch", "2")}}},
		{Marks{}, Marks{map[string]string{"theirs": "x"}, []core.Taint{taint("theirs", "")}}},
	} {
		before := node.DeepCopy()
		marked := WithMarks(node, c.marks)
		if diff := cmp.Diff(c.want, Marks{marked.Labels, marked.Spec.Taints}); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		if !cmp.Equal(before, node) || !cmp.Equal(marked, WithMarks(marked, c.marks)) {
			t.Errorf("%+v: the argument changed, or marking twice differs from once", c.marks)
		}
		node = marked
	}
}
