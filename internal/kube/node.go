package kube

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
)

// Node returns the Node of that name.
func (c *Client) Node(ctx context.Context, name string) (*core.Node, error) {
	return c.Core.Nodes().Get(ctx, name, meta.GetOptions{})
}

// Annotate stores a value as JSON on a node; nil removes the annotation.
func (c *Client) Annotate(ctx context.Context, node, key string, value any) error {
	var text any
	if value != nil {
		encoded, err := json.Marshal(value)
		if err != nil {
			return err
		}
		text = string(encoded)
	}
	return c.patchNode(ctx, node, map[string]any{"metadata": map[string]any{"annotations": map[string]any{key: text}}})
}

func (c *Client) patchNode(ctx context.Context, node string, change map[string]any) error {
	patch, err := json.Marshal(change)
	if err == nil {
		_, err = c.Core.Nodes().Patch(ctx, node, types.MergePatchType, patch, meta.PatchOptions{FieldManager: FieldManager})
	}
	return err
}

// Annotation reads what Annotate stored; the zero value if nothing.
func Annotation[T any](node *core.Node, key string) T {
	var value T
	if node != nil {
		_ = json.Unmarshal([]byte(node.Annotations[key]), &value)
	}
	return value
}

// Marks are the labels and taints that Slipway gives a node.
type Marks struct {
	Labels map[string]string `json:"labels,omitempty"`
	Taints []core.Taint      `json:"taints,omitempty"`
}

// marksAnnotation remembers which are Slipway's, so that others' stay.
const marksAnnotation = "slipway/marks"

// WithMarks returns a copy of the node that has these marks in place of
// Slipway's earlier ones.
func WithMarks(node *core.Node, marks Marks) *core.Node {
	marked, old := node.DeepCopy(), Annotation[Marks](node, marksAnnotation)
	marked.Labels = maps.Collect(maps.All(marked.Labels))
	maps.DeleteFunc(marked.Labels, func(key, _ string) bool { _, ours := old.Labels[key]; return ours })
	maps.Copy(marked.Labels, marks.Labels)
	marked.Spec.Taints = append(slices.DeleteFunc(marked.Spec.Taints, func(taint core.Taint) bool {
		return slices.ContainsFunc(slices.Concat(old.Taints, marks.Taints), func(ours core.Taint) bool { return ours.MatchTaint(&taint) })
	}), marks.Taints...)
	encoded, _ := json.Marshal(marks) // Plain data.
	meta.SetMetaDataAnnotation(&marked.ObjectMeta, marksAnnotation, string(encoded))
	return marked
}

// NoteMarks records as Slipway's the marks that a node registered with.
func (c *Client) NoteMarks(ctx context.Context, name string, marks Marks) error {
	return c.Annotate(ctx, name, marksAnnotation, marks)
}

// Mark gives a node its labels and taints.
func (c *Client) Mark(ctx context.Context, name string, marks Marks) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := c.Core.Nodes().Get(ctx, name, meta.GetOptions{})
		if err == nil {
			_, err = c.Core.Nodes().Update(ctx, WithMarks(node, marks), meta.UpdateOptions{FieldManager: FieldManager})
		}
		return err
	})
}

// DeleteNodeAndPods is for a Node whose machine is gone, so no kubelet will confirm its pods' end.
func (c *Client) DeleteNodeAndPods(ctx context.Context, name string) error {
	pods, err := c.Core.Pods("").List(ctx, meta.ListOptions{FieldSelector: "spec.nodeName=" + name})
	if err != nil {
		return err
	}
	// The Node goes first, or the scheduler could put the pods' successors on it.
	if err := IgnoreNotFound(c.Core.Nodes().Delete(ctx, name, meta.DeleteOptions{})); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		now := meta.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: meta.NewUIDPreconditions(string(pod.UID))}
		if err := IgnoreNotFound(c.Core.Pods(pod.Namespace).Delete(ctx, pod.Name, now)); err != nil {
			return err
		}
	}
	return nil
}
