package draft

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// share writes once what several pools have alike: a setting of all nodes moves
// to spec.node, and user data, files, units and hooks move to Snippets.
func (d *Draft) share() {
	pools := d.Pools()
	if d.Provider != "eks" {
		pools = append([]*Node{d.ControlPlane()}, pools...)
	}
	if len(pools) > 1 {
		for _, key := range []string{"kubelet", "sysctls", "hosts", "proxy", "packages"} {
			d.hoist(key, pools)
		}
		d.makeSnippets(pools)
	}
	d.root.tidy()
}

func (d *Draft) hoist(key string, pools []*Node) {
	first := pools[0].Get("node", key)
	if first == nil || d.Spec.Get("node", key) != nil || slices.ContainsFunc(pools, func(p *Node) bool { return p.Get("node", key).identity() != first.identity() }) {
		return
	}
	d.Spec.At("node").Set(key, first)
	for _, pool := range pools {
		delete(pool.At("node").fields, key)
	}
}

// piece is entries of one list that move together, and the pools that have them.
type piece struct {
	key     string
	entries []*Node
	pools   []int
}

func findPieces(pools []*Node) []*piece {
	var pieces []*piece
	known := map[string]*piece{}
	for _, key := range []string{"userData", "hooks", "units", "files"} {
		for i, pool := range pools {
			entries, size := pool.Get("node", key).Items(), 1
			if keepsOrder(key, entries) {
				size = max(len(entries), 1)
			}
			for chunk := range slices.Chunk(entries, size) {
				identity := key + Of(chunk).identity()
				if known[identity] == nil {
					known[identity] = &piece{key: key, entries: slices.Clone(chunk)}
					pieces = append(pieces, known[identity])
				}
				known[identity].pools = append(known[identity].pools, i)
			}
		}
	}
	return pieces
}

// keepsOrder reports whether a list means something else once some of it comes first. Scripts of user data go by name.
func keepsOrder(key string, entries []*Node) bool {
	typed := slices.DeleteFunc(slices.Clone(entries), func(entry *Node) bool { return entry.Get("type") == nil })
	return key == "hooks" || len(typed) > 1
}

func (d *Draft) makeSnippets(pools []*Node) {
	byPools := map[string]*Node{}
	for _, p := range findPieces(pools) {
		if len(p.pools) < 2 {
			continue
		}
		users := fmt.Sprint(p.pools)
		if byPools[users] == nil {
			byPools[users] = d.newSnippet(p, pools)
		}
		for _, entry := range p.entries {
			byPools[users].At("spec").Add(p.key, entry)
			for _, i := range p.pools {
				list := pools[i].Get("node", p.key)
				list.items = slices.DeleteFunc(list.items, func(own *Node) bool { return own.name() == entry.name() })
			}
		}
	}
}

// newSnippet names one after its first entry. Each pool includes it itself, so that it still wins over spec.node.
func (d *Draft) newSnippet(p *piece, pools []*Node) *Node {
	base := path.Base(p.entries[0].name())
	name := Free(cmp.Or(shortName(strings.TrimSuffix(base, path.Ext(base)), 26), "shared"), func(name string) bool {
		return slices.ContainsFunc(d.snippets, func(s *Node) bool { return s.Get("metadata", "name").String() == name })
	})
	snippet := Of(Map{"apiVersion": apiVersion, "kind": "Snippet", "metadata": Map{"name": name}})
	d.snippets = append(d.snippets, snippet)
	for _, i := range p.pools {
		pools[i].At("node").Add("snippets", name)
	}
	return snippet
}
