package kube

import (
	"context"
	"encoding/json"
	"fmt"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// EventSource is the component that Slipway's Events name.
const EventSource = "slipway"

// Event is one about an object of the whole cluster.
type Event struct {
	About core.ObjectReference
	// Serial makes its name, so that sending it twice leaves one.
	Serial          int64
	Reason, Message string
	IsWarning       bool
}

// Announce stores an Event in the namespace default, where the API wants those of such objects.
func (c *Client) Announce(ctx context.Context, e Event) error {
	const longest = 1000
	now := meta.Now()
	event := &core.Event{ObjectMeta: meta.ObjectMeta{Name: fmt.Sprintf("%s.slipway-%d", e.About.Name, e.Serial)}, InvolvedObject: e.About,
		Source: core.EventSource{Component: EventSource}, Type: core.EventTypeNormal, Reason: e.Reason, Message: fmt.Sprintf("%.*s", longest, e.Message),
		FirstTimestamp: now, LastTimestamp: now, Count: 1}
	if e.IsWarning {
		event.Type = core.EventTypeWarning
	}
	_, err := c.Core.Events(meta.NamespaceDefault).Create(ctx, event, meta.CreateOptions{})
	if errors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// SetConditions writes some of a Node's, and leaves the others.
func (c *Client) SetConditions(ctx context.Context, node string, conditions []core.NodeCondition) error {
	patch, err := json.Marshal(map[string]any{"status": map[string]any{"conditions": conditions}})
	if err == nil {
		_, err = c.Core.Nodes().Patch(ctx, node, types.StrategicMergePatchType, patch, meta.PatchOptions{}, "status")
	}
	return err
}
