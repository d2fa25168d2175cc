package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/live"
	"slipway/internal/effect"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/diff"
)

// safeToEvict is the cluster autoscaler's annotation for a pod that may go, with its local data.
const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// NodesAtRisk lists the nodes whose pods the plan may move, or whose volumes it may hide. With their Workloads, it is made again.
func (p *Plan) NodesAtRisk() (nodes []string) {
	for _, step := range p.Steps {
		nodes = append(nodes, step.remounts...)
		if step.Drains || step.Disruption == Replace {
			nodes = slices.Concat(nodes, step.Nodes, step.Replaces)
		}
	}
	return nodes
}

// Losses are effects that need the user's consent.
type Losses []effect.Effect

// Losses returns those of all steps.
func (p *Plan) Losses() (losses Losses) {
	for _, step := range p.Steps {
		losses = append(losses, lossesAmong(step.Changes)...)
	}
	return losses
}

func lossesAmong(lines []effect.Effect) (losses Losses) {
	for _, line := range lines {
		if line.LosesData {
			losses = append(losses, line)
		}
	}
	return losses
}

// Cover reports whether consent to them holds for a loss on a node. A pod that moves takes the same directories under another name.
func (losses Losses) Cover(node string, loss effect.Effect) bool {
	return slices.ContainsFunc(losses, func(named effect.Effect) bool {
		return named.IsOnSame(loss) || (named.Kind == effect.Volumes && named.Name == node) ||
			(named.Kind == effect.Pod && loss.Kind == effect.Pod && named.Type == loss.Type)
	})
}

// String has a line for each.
func (losses Losses) String() string {
	var lines strings.Builder
	for _, loss := range losses {
		lines.WriteString(columns("  "+string(loss.Op)+" "+loss.What, loss.Note) + "\n")
	}
	return lines.String()
}

// Refusal is the error for a run that has no consent to them.
func (losses Losses) Refusal() error {
	return fmt.Errorf("this would lose data:\n%sgive --allow-data-loss if it may go; nothing was changed", losses)
}

func podsOn(workloads live.Workloads, node string) []core.Pod {
	return slices.DeleteFunc(slices.Clone(workloads.Pods), func(pod core.Pod) bool {
		return pod.Spec.NodeName != node || pod.DeletionTimestamp != nil || kubeobj.PodHasEnded(pod) || pod.Annotations[core.MirrorPodAnnotationKey] != ""
	})
}

// lostInDrain names the pods that do not come back, or come back without their data.
func (p *planner) lostInDrain(node string) []effect.Effect {
	return WholeDisk.lostPods(p.seen.Workloads, node)
}

// lostWithMachine also names what is stored on the node's disk.
func (p *planner) lostWithMachine(n live.Node, disk Disk) []effect.Effect {
	return append(disk.lostPods(p.seen.Workloads, n.Name), disk.lostClaims(p.seen.Workloads, n)...)
}

// hiddenBy names the volumes that a change in place hides.
func (p *planner) hiddenBy(step *Step, n live.Node, disk Disk) []effect.Effect {
	if !disk.IsWhole() {
		step.remounts = append(step.remounts, n.Name)
	}
	return disk.lostClaims(p.seen.Workloads, n)
}

func (d Disk) lostPods(workloads live.Workloads, node string) (lines []effect.Effect) {
	for _, pod := range slices.DeleteFunc(podsOn(workloads, node), kubeobj.StaysInDrain) {
		dirs := slices.DeleteFunc(dataDirsOf(pod), d.keeps)
		line := podLine(pod, lossOf(pod, dirs), true)
		line.Type, line.LosesData = strings.Join(dirs, " "), len(dirs) > 0
		if line.Note != "" {
			lines = append(lines, line)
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
func lossOf(pod core.Pod, lostDirs []string) string {
	if pod.Annotations[safeToEvict] == "true" {
		return ""
	}
	var losses []string
	if meta.GetControllerOf(&pod) == nil {
		losses = append(losses, "has no controller to bring it back")
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.EmptyDir != nil && volume.EmptyDir.Medium != core.StorageMediumMemory {
			losses = append(losses, "loses its emptyDir "+volume.Name)
		}
	}
	for _, dir := range lostDirs {
		losses = append(losses, "loses its data in "+dir)
	}
	return strings.Join(losses, ", ")
}

// volatileDirs hold nothing that outlives a boot.
var volatileDirs = []string{"/run", "/var/run", "/tmp", "/dev", "/proc", "/sys"}

// dataDirsOf lists the node's directories in which a pod may keep data.
func dataDirsOf(pod core.Pod) (dirs []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.HostPath != nil && writesTo(pod, volume.Name) && !withinAny(volume.HostPath.Path, volatileDirs) {
			dirs = append(dirs, volume.HostPath.Path)
		}
	}
	return dirs
}

func writesTo(pod core.Pod, volume string) bool {
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c core.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(m core.VolumeMount) bool { return m.Name == volume && !m.ReadOnly })
	})
}

// evictedBy names every pod that the taints turn out, DaemonSets' too.
func (p *planner) evictedBy(node string, taints []core.Taint) (lines []effect.Effect) {
	for _, pod := range podsOn(p.seen.Workloads, node) {
		if !slices.ContainsFunc(taints, func(taint core.Taint) bool { return !staysUnder(pod, taint) }) {
			continue
		}
		if loss := lossOf(pod, nil); loss != "" {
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
