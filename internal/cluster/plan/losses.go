package plan

import (
	"slices"
	"strings"

	"slipway/internal/effect"

	"github.com/go-logr/logr"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/diff"
)

// safeToEvict is the cluster autoscaler's annotation for a pod that may go, with its local data.
const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// NodesLosingPods lists the nodes whose pods the plan may move. With their Workloads, it is made again.
func (p *Plan) NodesLosingPods() (nodes []string) {
	for _, step := range p.Steps {
		if step.Drains || step.Disruption == Replace {
			nodes = slices.Concat(nodes, step.Nodes, step.Replaces)
		}
	}
	return nodes
}

func (p *planner) podsOn(node string) []core.Pod {
	return slices.DeleteFunc(slices.Clone(p.seen.Workloads.Pods), func(pod core.Pod) bool {
		return pod.Spec.NodeName != node || pod.DeletionTimestamp != nil || kubeobj.PodHasEnded(pod) || pod.Annotations[core.MirrorPodAnnotationKey] != ""
	})
}

// lostInDrain names the pods that do not come back, or come back without their data.
func (p *planner) lostInDrain(node string) []effect.Effect { return p.lostPods(node, false) }

// lostWithMachine also names what is stored on the node's disk.
func (p *planner) lostWithMachine(node string) []effect.Effect {
	lines := p.lostPods(node, true)
	for _, volume := range p.seen.Workloads.Volumes {
		if claim := volume.Spec.ClaimRef; claim != nil && liesOn(volume, node) {
			lines = append(lines, effect.On(effect.Claim, diff.Minus, claim.Namespace+"/"+claim.Name, "lies on the node's disk").Final())
		}
	}
	return lines
}

func (p *planner) lostPods(node string, diskGoes bool) (lines []effect.Effect) {
	for _, pod := range slices.DeleteFunc(p.podsOn(node), kubeobj.StaysInDrain) {
		if loss := lossOf(pod, diskGoes); loss != "" {
			lines = append(lines, podLine(pod, loss, true))
		}
	}
	return lines
}

func podLine(pod core.Pod, note string, forGood bool) effect.Effect {
	line := effect.On(effect.Pod, diff.Minus, pod.Namespace+"/"+pod.Name, note)
	line.OneWay = forGood
	return line
}

// lossOf says what evicting a pod loses for good, if anything.
func lossOf(pod core.Pod, diskGoes bool) string {
	if pod.Annotations[safeToEvict] == "true" {
		return ""
	}
	var losses []string
	if meta.GetControllerOf(&pod) == nil {
		losses = append(losses, "has no controller to bring it back")
	}
	for _, volume := range pod.Spec.Volumes {
		switch {
		case volume.EmptyDir != nil && volume.EmptyDir.Medium != core.StorageMediumMemory:
			losses = append(losses, "loses its emptyDir "+volume.Name)
		case volume.HostPath != nil && diskGoes && writesTo(pod, volume.Name):
			losses = append(losses, "loses its data in "+volume.HostPath.Path)
		}
	}
	return strings.Join(losses, ", ")
}

func writesTo(pod core.Pod, volume string) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c core.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m core.VolumeMount) bool { return m.Name == volume && !m.ReadOnly })
	})
}

// liesOn reports whether a volume is a directory or a disk of that node.
func liesOn(volume core.PersistentVolume, node string) bool {
	affinity := volume.Spec.NodeAffinity
	if (volume.Spec.Local == nil && volume.Spec.HostPath == nil) || affinity == nil || affinity.Required == nil {
		return false
	}
	return slices.ContainsFunc(affinity.Required.NodeSelectorTerms, func(term core.NodeSelectorTerm) bool {
		return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), func(r core.NodeSelectorRequirement) bool {
			return r.Operator == core.NodeSelectorOpIn && slices.Contains(r.Values, node)
		})
	})
}

// evictedBy names every pod that the taints turn out, DaemonSets' too.
func (p *planner) evictedBy(node string, taints []core.Taint) (lines []effect.Effect) {
	for _, pod := range p.podsOn(node) {
		if !slices.ContainsFunc(taints, func(taint core.Taint) bool { return !staysUnder(pod, taint) }) {
			continue
		}
		if loss := lossOf(pod, false); loss != "" {
			lines = append(lines, podLine(pod, "is evicted, and "+loss, true))
		} else {
			lines = append(lines, podLine(pod, "is evicted", false))
		}
	}
	return lines
}

// staysUnder reports whether a pod tolerates a taint with no time limit.
func staysUnder(pod core.Pod, taint core.Taint) bool {
	return slices.ContainsFunc(pod.Spec.Tolerations, func(t core.Toleration) bool {
		return t.TolerationSeconds == nil && t.ToleratesTaint(logr.Discard(), &taint, true)
	})
}
