package draft

import (
	"slices"
	"strings"

	"slipway/internal/config/iam"
	"slipway/internal/config/importer/source"
)

// Get follows keys, and returns nil if one is missing.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil {
			return nil
		}
		n = n.fields[key]
	}
	return n
}

// At follows keys, and makes the mappings that are missing. Empty ones are not written.
func (n *Node) At(keys ...string) *Node {
	for _, key := range keys {
		if n.fields[key] == nil || n.fields[key].fields == nil {
			n.Set(key, Map{})
		}
		n = n.fields[key]
	}
	return n
}

// Set puts a value under a key, unless there is none.
func (n *Node) Set(key string, value any, from ...*source.Field) {
	if next := Of(value, from...); next != nil {
		n.fields[key] = next.replacing(n.fields[key])
	}
}

// Default is Set for a key that has no value yet.
func (n *Node) Default(key string, value *Node) {
	if n.fields[key] == nil {
		n.Set(key, value)
	}
}

// Switch writes a mapping of settings that has none as true.
func (n *Node) Switch(key string) {
	settings := n.At(key)
	settings.tidy()
	if len(settings.fields) == 0 {
		n.fields[key] = Of(true)
	}
}

// SetEach copies a mapping of single values into the one under a key.
func (n *Node) SetEach(key string, mapping *source.Field) {
	for _, entry := range mapping.Entries() {
		n.At(key).Set(entry.Name(), Content(entry))
	}
}

// Add appends to the list under a key. An entry takes the place of its namesake.
func (n *Node) Add(key string, value any, from ...*source.Field) {
	next := Of(value, from...)
	if next == nil {
		return
	}
	if n.fields[key] == nil {
		n.fields[key] = &Node{}
	}
	list := n.fields[key]
	next.listedAs = next.name()
	if arn, err := iam.Normalize(next.Get("arn").String()); err == nil {
		next.listedAs = strings.ToLower(arn) // A role's path and letter case do not count.
	}
	if i := slices.IndexFunc(list.items, func(old *Node) bool { return old.listedAs == next.listedAs }); i >= 0 {
		list.items[i] = next.replacing(list.items[i])
	} else {
		list.items = append(list.items, next)
	}
}

// AddEach appends each single value of a source list.
func (n *Node) AddEach(key string, list *source.Field) {
	for _, item := range list.Items() {
		n.Add(key, Text(item))
	}
}

func (n *Node) name() string {
	for _, key := range []string{"name", "path", "arn", "ip", "serviceAccount"} {
		if n.fields[key] != nil {
			return n.fields[key].String()
		}
	}
	return n.identity()
}

func (n *Node) replacing(old *Node) *Node {
	if old != nil && old.identity() == n.identity() {
		n.from = append(n.from, old.origins()...)
	} else if origins := n.origins(); len(origins) > 0 {
		for _, f := range old.origins() {
			f.Because(source.Overridden(origins[0]))
		}
	}
	return n
}

// Replace changes every before in a string to after.
func (n *Node) Replace(before, after string) *Node {
	n.data = strings.ReplaceAll(n.String(), before, after)
	return n
}
