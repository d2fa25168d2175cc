// Package monitor says how a node is in Kubernetes' and Prometheus's terms.
package monitor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"slipway/internal/kube"
	"slipway/internal/node/protocol"
)

// The conditions that an agent keeps on its Node. Each is True while there is trouble, as kubelet's pressures are.
const (
	Reverted   core.NodeConditionType = "SlipwayReverted"
	UnitFailed core.NodeConditionType = "SlipwayUnitFailed"
	Drifted    core.NodeConditionType = "SlipwayDrifted"
)

// drift lists, by kind, what departs from the node's Revision. A unit that has failed is no drift.
func drift(seen protocol.Observation) map[string][]string {
	return map[string][]string{
		"file":   slices.Sorted(maps.Keys(seen.Facts.Edited)),
		"unit":   slices.DeleteFunc(slices.Clone(seen.Facts.Drifted), func(name string) bool { return slices.Contains(seen.FailedUnits, name) }),
		"sysctl": slices.Sorted(maps.Keys(seen.Facts.Sysctls)),
	}
}

// Conditions returns those that differ from what the Node has.
func Conditions(seen protocol.Observation, present []core.NodeCondition, now time.Time) (changed []core.NodeCondition) {
	const longest = 1000
	set := func(kind core.NodeConditionType, trouble, reason, wellReason, well string) {
		next := core.NodeCondition{Type: kind, Status: core.ConditionFalse, Reason: wellReason, Message: well,
			LastHeartbeatTime: meta.NewTime(now), LastTransitionTime: meta.NewTime(now)}
		if trouble != "" {
			next.Status, next.Reason, next.Message = core.ConditionTrue, reason, fmt.Sprintf("%.*s", longest, trouble)
		}
		if i := slices.IndexFunc(present, func(c core.NodeCondition) bool { return c.Type == kind && c.Status == next.Status }); i >= 0 {
			if present[i].Message == next.Message {
				return
			}
			next.LastTransitionTime = present[i].LastTransitionTime
		}
		changed = append(changed, next)
	}
	drifted := drift(seen)
	set(Reverted, seen.Revert(), reasonOf(seen.Report), "NoRevert", "no change has been reverted since the last good apply")
	set(UnitFailed, strings.Join(seen.FailedUnits, ", "), "UnitFailed", "NoFailedUnit", "no unit of the Revision has failed")
	set(Drifted, strings.Join(slices.Concat(drifted["file"], drifted["unit"], drifted["sysctl"]), ", "), "Drifted", "NoDrift",
		"the node is as its Revision has it")
	return changed
}

func reasonOf(report protocol.Report) string {
	switch {
	case report.Phase == protocol.Failed:
		return "ChangeFailed"
	case report.Phase == protocol.Reverted || report.Undone:
		return "ChangeReverted"
	default:
		return "Changed"
	}
}

// EventOf returns the Event for a final report.
func EventOf(node string, report protocol.Report) kube.Event {
	// kubectl describe finds a Node's Events by its name in the place of a UID.
	event := kube.Event{About: core.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node, UID: types.UID(node)}, Serial: report.Sequence,
		Reason: reasonOf(report), Message: "The node has the Revision " + report.Revision}
	if cause := (protocol.Observation{Report: report}).Revert(); cause != "" {
		event.IsWarning, event.Message = true, event.Message+": "+cause
	}
	return event
}
