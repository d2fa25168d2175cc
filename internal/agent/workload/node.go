// Package workload tries, on a node, what pods need of it. It makes calls from
// within a pod's network namespace, so a pod needs no program of its own.
package workload

import (
	"context"
	"fmt"
	"slices"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/cri"
	"slipway/internal/kube"
)

// Node is the node that this runs on.
type Node struct {
	Name    string
	Runtime *cri.Client
	// Client has the node's own rights.
	Client *kube.Client
}

// Pressure says if kubelet is short of something, and so evicts pods and takes no new ones.
func (n Node) Pressure(ctx context.Context) error {
	node, err := n.Client.Core.Nodes().Get(ctx, n.Name, meta.GetOptions{})
	if err != nil {
		return err
	}
	pressures := []core.NodeConditionType{core.NodeMemoryPressure, core.NodeDiskPressure, core.NodePIDPressure}
	for _, condition := range node.Status.Conditions {
		if slices.Contains(pressures, condition.Type) && condition.Status == core.ConditionTrue {
			return fmt.Errorf("the node has %s, so kubelet evicts pods: %s", condition.Type, condition.Message)
		}
	}
	return nil
}
