package kubeobj

import (
	"encoding/json"

	core "k8s.io/api/core/v1"
)

// NodeUserPrefix and its name make the user that a kubelet is to the API.
const NodeUserPrefix = "system:node:"

// Annotation reads a value that is stored as JSON; the zero value if there is none.
func Annotation[T any](node *core.Node, key string) T {
	var value T
	if node != nil {
		_ = json.Unmarshal([]byte(node.Annotations[key]), &value)
	}
	return value
}

// ReadyCondition returns a node's Ready condition; the zero one if it has none.
func ReadyCondition(node *core.Node) core.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == core.NodeReady {
			return condition
		}
	}
	return core.NodeCondition{}
}

// IsReady reports whether a node is Ready.
func IsReady(node *core.Node) bool {
	return node != nil && ReadyCondition(node).Status == core.ConditionTrue
}

// CordonAnnotation marks a cordon as Slipway's, so that the next apply lifts
// one that an interrupted apply left, and nobody else's.
const CordonAnnotation = "slipway/cordoned"

// IsCordonedBySlipway reports whether a drain left the node unschedulable.
func IsCordonedBySlipway(node *core.Node) bool {
	return node != nil && node.Annotations[CordonAnnotation] != ""
}
