package kube

import (
	"context"
	"encoding/json"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"slipway/internal/node/kubeobj"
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

// SetAnnotations sets several at once.
func (c *Client) SetAnnotations(ctx context.Context, node string, annotations map[string]string) error {
	return c.patchNode(ctx, node, map[string]any{"metadata": map[string]any{"annotations": annotations}})
}

func (c *Client) patchNode(ctx context.Context, node string, change map[string]any) error {
	patch, err := json.Marshal(change)
	if err == nil {
		_, err = c.Core.Nodes().Patch(ctx, node, types.MergePatchType, patch, meta.PatchOptions{FieldManager: FieldManager})
	}
	return err
}

// NoteMarks records as Slipway's the marks that a node registered with.
func (c *Client) NoteMarks(ctx context.Context, name string, marks kubeobj.Marks) error {
	return c.Annotate(ctx, name, kubeobj.MarksAnnotation, marks)
}

// Mark gives a node its labels and taints.
func (c *Client) Mark(ctx context.Context, name string, marks kubeobj.Marks) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := c.Core.Nodes().Get(ctx, name, meta.GetOptions{})
		if err == nil {
			_, err = c.Core.Nodes().Update(ctx, kubeobj.WithMarks(node, marks), meta.UpdateOptions{FieldManager: FieldManager})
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
