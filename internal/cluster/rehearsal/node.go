package rehearsal

import (
	"context"
	"maps"
	"slices"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
)

const cniDir = "/etc/cni"

// parsedPaths hold settings without which, if they are nonsense, no node starts.
var parsedPaths = []string{"/etc/containerd", "/etc/systemd", "/etc/default/kubelet", paths.ManifestDir, cniDir}

func (s *standIn) dropSystemSettings(block *spec.Node) {
	if block.Packages != nil {
		s.notes.skipf(block.At.Field("packages"), "cannot be installed with no route out: %s", strings.Join(block.Packages, ", "))
	}
	if block.Proxy != nil {
		s.notes.skipf(block.Proxy.At, "cannot be reached")
	}
	block.Packages, block.Proxy = nil, nil
	maps.DeleteFunc(block.Sysctls, func(key string, _ spec.Text) bool {
		if !spec.IsHostWide(key) {
			return false
		}
		s.notes.skipf(block.At.Field("sysctls").Field(key), "would change this machine's kernel")
		return true
	})
}

// lacks reports, and notes, that something has no content. It is for what a
// program parses or runs, where a made-up value would be nonsense.
func (s *standIn) lacks(source *spec.Source, at problem.Place, name string) bool {
	if s.missing[source] != "" {
		s.notes.skipf(at, "%s is left out, as %s is not at hand", name, s.missing[source])
	}
	return s.missing[source] != ""
}

func (s *standIn) fitFiles(node *spec.Node) {
	node.Files = without(node.Files, func(file *spec.File) bool {
		isParsed := slices.ContainsFunc(parsedPaths, func(dir string) bool { return paths.Within(file.Path, dir) })
		switch {
		case s.Cluster.Spec.Kubernetes.CNI == "none" && paths.Within(file.Path, cniDir):
			s.notes.skipf(file.At, "%s would clash with the default pod network", file.Path)
			return true
		case isParsed:
			return s.lacks(file.From, file.At, file.Path)
		case s.missing[file.From] != "":
			file.From = s.makeUp(file.From)
		}
		return false
	})
	node.UserData = without(node.UserData, func(part *spec.UserData) bool { return s.lacks(part.From, part.At, "the part "+part.Name) })
}

func (s *standIn) fitUnits(node *spec.Node) {
	var gone []string
	node.Units = without(node.Units, func(unit *spec.Unit) bool {
		switch {
		case s.lacks(unit.From, unit.At, unit.Name):
		case systemd.Type(unit.Name) == "swap" && unit.IsSet():
			s.notes.skipf(unit.At, "%s would change this machine's kernel", unit.Name)
		default:
			declared := len(unit.DropIns)
			unit.DropIns = without(unit.DropIns, func(d *spec.DropIn) bool { return s.lacks(d.From, d.At, "the drop-in "+d.Name) })
			s.fitMountUnit(unit)
			return declared > 0 && unit.DropIns == nil && !unit.IsSet() && unit.Enable == nil && unit.Mask == nil
		}
		gone = append(gone, unit.Name)
		return true
	})
	isGone := func(name *string) bool {
		return slices.Contains(gone, *name) || slices.Contains(gone, systemd.Template(*name))
	}
	node.Units = without(node.Units, func(instance *spec.Unit) bool { return isGone(&instance.Name) })
	for i, file := range node.Files {
		node.Files[i].Restart = without(file.Restart, isGone)
	}
}

func (s *standIn) fitHooks(ctx context.Context, node *spec.Node) {
	node.Hooks = without(node.Hooks, func(hook *spec.Hook) bool {
		if s.lacks(hook.From, hook.At, "the hook "+hook.Name) {
			return true
		}
		if hook.Container != nil {
			if err := s.images.get(ctx, hook.Container.Image); err != nil {
				s.notes.skipf(hook.At, "the hook %s is left out, as %v", hook.Name, err)
				return true
			}
		}
		s.makeUpVariables(hook)
		return false
	})
}
