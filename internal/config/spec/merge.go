package spec

import (
	"maps"
	"slices"
	"strings"

	"slipway/internal/config/problem"
)

// NodeOf returns all that a pool's nodes get. From weakest to strongest:
// spec.node's snippets, spec.node, the pool's snippets, the pool's own block.
// A snippet's own snippets come before it, and each counts once.
func (in *Input) NodeOf(pool Pool) Node {
	merged := Node{KubeletAt: map[string]problem.Place{}}
	included := map[string]bool{}
	var include func(block Node)
	include = func(block Node) {
		for _, name := range block.Snippets {
			if snippet, ok := in.Snippets[name]; ok && !included[name] {
				included[name] = true
				include(snippet.Spec)
			}
		}
		merged.overlay(block)
	}
	include(in.Cluster.Spec.Node)
	include(pool.Node)
	return merged
}

// Blocks returns the node blocks that the cluster uses, so that each can be
// resolved once.
func (in *Input) Blocks() []*Node {
	s := &in.Cluster.Spec
	blocks := []*Node{&s.Node, &s.ControlPlane.Node}
	for i := range s.Pools {
		blocks = append(blocks, &s.Pools[i].Node)
	}
	seen := map[string]bool{}
	for i := 0; i < len(blocks); i++ {
		for _, name := range blocks[i].Snippets {
			if snippet, ok := in.Snippets[name]; ok && !seen[name] {
				seen[name] = true
				blocks = append(blocks, &snippet.Spec)
			}
		}
	}
	return blocks
}

func (n *Node) overlay(top Node) {
	n.Files = overlay(n.Files, top.Files, replace)
	n.Units = OverlayUnits(n.Units, top.Units)
	n.Mounts = overlay(n.Mounts, top.Mounts, replace)
	n.Hooks = overlay(n.Hooks, top.Hooks, replace)
	n.HealthChecks = overlay(n.HealthChecks, top.HealthChecks, replace)
	n.UserData = overlay(n.UserData, top.UserData, replace)
	n.Hosts = overlay(n.Hosts, top.Hosts, replace)
	n.Kubelet = MergeFields(n.Kubelet, top.Kubelet)
	for name := range top.Kubelet {
		n.KubeletAt[name] = top.At.Field("kubelet").Field(name)
	}
	n.Packages = slices.DeleteFunc(n.Packages, func(old string) bool {
		return slices.ContainsFunc(top.Packages, func(p string) bool { return packageName(p) == packageName(old) })
	})
	n.Packages = append(n.Packages, top.Packages...)
	if n.Sysctls == nil {
		n.Sysctls = map[string]Text{}
	}
	maps.Copy(n.Sysctls, top.Sysctls)
	if top.Proxy != nil {
		n.Proxy = top.Proxy
	}
}

func packageName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// overlay puts each entry of top in the place of its namesake, or at the end.
func overlay[T entry](base, top []T, combine func(base, top T) T) []T {
	result := slices.Clone(base)
	index := make(map[string]int, len(base))
	for i, e := range base {
		index[e.key()] = i
	}
	for _, e := range top {
		if i, ok := index[e.key()]; ok {
			result[i] = combine(result[i], e)
		} else {
			index[e.key()] = len(result)
			result = append(result, e)
		}
	}
	return result
}

func replace[T any](_, top T) T { return top }

// OverlayUnits merges units field by field, so that a pool can add a drop-in
// to a shared unit, or switch it off, without repeating it.
func OverlayUnits(base, top []Unit) []Unit {
	return overlay(base, top, func(base, top Unit) Unit {
		if top.IsSet() {
			base.At, base.Body, base.Mask = top.At, top.Body, nil
		}
		if top.Enable != nil {
			base.Enable, base.Mask = top.Enable, nil
		}
		if top.Mask != nil {
			base.Mask = top.Mask
		}
		base.DropIns = overlay(base.DropIns, top.DropIns, replace)
		return base
	})
}

// MergeFields merges mappings at every depth; anything else in top replaces.
func MergeFields(base, top map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, base)
	for key, value := range top {
		inner, isMapping := value.(map[string]any)
		if baseInner, both := merged[key].(map[string]any); isMapping && both {
			value = MergeFields(baseInner, inner)
		}
		merged[key] = value
	}
	return merged
}

func (in *Input) checkSnippets(problems *problem.List) {
	names := slices.Sorted(maps.Keys(in.Snippets))
	done := map[string]bool{}
	var visit func(block *Node, trail []string)
	visit = func(block *Node, trail []string) {
		for i, name := range block.Snippets {
			at := block.At.Field("snippets").Item(i)
			snippet, exists := in.Snippets[name]
			if start := slices.Index(trail, name); start >= 0 {
				problems.Errorf(at, "snippets include each other: %s -> %s; remove one of the links", strings.Join(trail[start:], " -> "), name)
			} else if !exists {
				problems.Errorf(at, "there is no Snippet %q in the input; %s", name, problem.Suggest(name, names))
			} else if !done[name] {
				done[name] = true
				visit(&snippet.Spec, append(slices.Clone(trail), name))
			}
		}
	}
	for _, block := range in.Blocks() {
		visit(block, nil)
	}
}
