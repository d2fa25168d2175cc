package draft

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"slipway/internal/config/importer/source"
)

// spot is a Node with the way to it.
type spot struct {
	*Node
	parent *spot
	// key is empty for an element of a list.
	key, path string
}

// spots lists n and all below it, each before what it holds.
func (n *Node) spots() []*spot {
	var all []*spot
	var visit func(s *spot)
	visit = func(s *spot) {
		all = append(all, s)
		for _, key := range s.keys() {
			visit(&spot{s.fields[key], s, key, strings.TrimPrefix(s.path+"."+key, ".")})
		}
		for i, item := range s.items {
			visit(&spot{item, s, "", fmt.Sprintf("%s[%d]", s.path, i)})
		}
	}
	if n != nil {
		visit(&spot{Node: n})
	}
	return all
}

func (n *Node) origins() []*source.Field {
	var fields []*source.Field
	for _, s := range n.spots() {
		fields = append(fields, s.from...)
	}
	return fields
}

// entry returns what stands or falls as one with the value: the file, hook or
// other list element that it is part of, else itself.
func (s *spot) entry() *spot {
	entry := s
	for up := s; up.parent != nil; up = up.parent {
		if up.parent.items != nil && up.parent.path != "spec.pools" {
			entry = up
		}
	}
	return entry
}

// drop takes a value out of the spec, and lists the fields that it came from.
func (s *spot) drop(reason string) {
	for _, f := range s.origins() {
		f.Refuse(reason)
	}
	s.parent.remove(s.Node)
}

func (n *Node) remove(child *Node) {
	maps.DeleteFunc(n.fields, func(_ string, inner *Node) bool { return inner == child })
	n.items = slices.DeleteFunc(n.items, func(inner *Node) bool { return inner == child })
}

// tidy removes the mappings and lists that hold nothing and stand for nothing.
func (n *Node) tidy() {
	for _, s := range slices.Backward(n.spots()) {
		if s.parent != nil && s.data == nil && len(s.fields)+len(s.items) == 0 && (s.fields == nil || len(s.from) == 0) {
			s.parent.remove(s.Node)
		}
	}
}

// mentions reports whether some value holds the text.
func (n *Node) mentions(text string) bool {
	return slices.ContainsFunc(n.spots(), func(s *spot) bool { return strings.Contains(s.String(), text) })
}
