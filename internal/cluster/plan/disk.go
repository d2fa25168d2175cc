package plan

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
	core "k8s.io/api/core/v1"

	"slipway/internal/cluster/live"
	"slipway/internal/effect"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/diff"
)

// Disk says what becomes of the data on a node. With the zero value, all of it goes.
type Disk struct {
	// Kept is the directory that stays.
	Kept string
	// Remounts are the paths at which another file system comes to lie.
	Remounts []string
}

// WholeDisk loses nothing.
var WholeDisk = Disk{Kept: "/"}

// DiskInPlace is that of a node that goes from one Revision to another.
func DiskInPlace(old, next *revision.Revision) Disk {
	disk, before, after := WholeDisk, mountsOf(old), mountsOf(next)
	for _, where := range slices.Sorted(maps.Keys(merged(before, after))) {
		if before[where] != after[where] {
			disk.Remounts = append(disk.Remounts, where)
		}
	}
	return disk
}

// DiskInReplacement is that of a node whose successor gets a Revision.
func DiskInReplacement(seen *live.Cluster, n live.Node, next *revision.Revision) Disk {
	disk := Disk{Kept: seen.KeptDir}
	switch last := cmp.Or(reportOf(Node{Node: n}).Revision, seen.Record.Pools[n.Pool].Revision); {
	case n.IsJoined():
		disk.Remounts = DiskInPlace(n.Seen.Revision, next).Remounts
	case n.IsSilent() && last != next.ID:
		disk.Remounts = DiskInPlace(seen.StoredRevision(n.Pool, last), next).Remounts
	}
	return disk
}

// mountsOf returns, by path, what a Revision mounts there.
func mountsOf(r *revision.Revision) map[string]string {
	mounts := map[string]string{}
	for _, file := range r.Files {
		name, isMount := strings.CutSuffix(path.Base(file.Path), ".mount")
		if !isMount || path.Dir(file.Path) != paths.UserUnitDir {
			continue
		}
		// A node leaves out the content of a secret.
		what := file.Identity()
		if settings, _ := systemd.Parse("mount", string(file.Content)); !file.Secret {
			what = settings.Value("Mount", "What")
		}
		mounts[unit.UnitNamePathUnescape(name)] = what
	}
	return mounts
}

// IsWhole reports whether nothing can be lost.
func (d Disk) IsWhole() bool { return d.Kept == "/" && d.Remounts == nil }

func withinAny(dir string, parents []string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return paths.Within(dir, parent) })
}

func (d Disk) keeps(dir string) bool {
	return d.Kept == "/" || (d.Kept != "" && paths.Within(dir, d.Kept))
}

// Losses names the data that goes.
func (d Disk) Losses(workloads live.Workloads, n live.Node) Losses {
	return lossesAmong(append(d.lostPods(workloads, n.Name), d.lostClaims(workloads, n)...))
}

func (d Disk) lostClaims(workloads live.Workloads, n live.Node) (lines []effect.Effect) {
	if workloads.Unknown != nil && !d.IsWhole() && n.MayHaveRun() {
		return []effect.Effect{effect.On(effect.Volumes, diff.Minus, n.Name, "they cannot be listed now").Loss()}
	}
	for _, volume := range workloads.VolumesOn(n.Name) {
		dir := kubeobj.DirOf(volume)
		i := slices.IndexFunc(d.Remounts, func(where string) bool { return paths.Within(dir, where) || (dir != "" && paths.Within(where, dir)) })
		if !d.keeps(dir) {
			lines = append(lines, LossOf(volume, "lies on the node's disk"))
		} else if i >= 0 {
			lines = append(lines, LossOf(volume, "is hidden, as the mount at "+d.Remounts[i]+" changes"))
		}
	}
	return lines
}

// LossOf returns the effect that takes a bound volume's data away.
func LossOf(volume core.PersistentVolume, note string) effect.Effect {
	return effect.On(effect.Claim, diff.Minus, volume.Spec.ClaimRef.Namespace+"/"+volume.Spec.ClaimRef.Name, note).Loss()
}
