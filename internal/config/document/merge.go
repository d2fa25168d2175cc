package document

import (
	"slices"

	"slipway/internal/config/problem"
)

// Merger lays one document over another.
type Merger struct {
	// Identities are the keys by which an item of a list may be named, the preferred first.
	Identities []string
	Problems   *problem.List
}

// Merge merges mappings by key, and lists of named items by name. Null removes, and all else in top replaces.
func (m Merger) Merge(base, top Flat) Flat { return m.merge(base, top, problem.Start(top.At)) }

// merge is given top's own place.
func (m Merger) merge(base, top Flat, at problem.Place) Flat {
	at.RecordIn(top.At)
	switch identity := m.identity(base); {
	case isBare(top):
		m.Problems.Errorf(at, bareKey)
		return base
	case top.Tag == nullTag:
		return Flat{}
	case top.Tag == mappingTag && identity != "":
		return m.mergeByName(base, top, identity, at)
	case top.Tag == mappingTag:
		return m.mergeFields(base, top, at)
	case top.Tag == listTag:
		return m.mergeItems(base, top, at)
	default:
		return top
	}
}

func (m Merger) mergeFields(base, top Flat, at problem.Place) Flat {
	var fields []Flat
	index := map[string]int{}
	if base.Tag == mappingTag {
		fields = slices.Clone(base.Children)
	}
	for i, field := range fields {
		index[field.Key] = i
	}
	for _, field := range top.Children {
		fieldAt := at.Field(field.Key)
		switch i, isSet := index[field.Key]; {
		case isSet:
			fields[i] = m.merge(fields[i], field, fieldAt)
		case isBare(field):
			fieldAt.RecordIn(field.At)
			m.Problems.Errorf(fieldAt, bareKey)
		case field.Tag == nullTag:
			fieldAt.RecordIn(field.At)
			m.Problems.Warnf(fieldAt, "is null, but nothing before this Overlay sets it; for an empty mapping, write {}")
		default:
			fields = append(fields, m.merge(Flat{}, field, fieldAt))
		}
	}
	top.Children = slices.DeleteFunc(fields, isRemoved)
	return top
}

func (m Merger) mergeItems(base, top Flat, at problem.Place) Flat {
	var items []Flat
	var index map[string]int
	identity := m.identity(base, top)
	if identity != "" {
		items, index = slices.Clone(base.Children), base.index(identity)
	}
	for n, item := range top.Children {
		switch i, isThere := index[item.text(identity)]; {
		case isThere:
			items[i] = m.merge(items[i], item, at.Item(n))
		case item.Tag == nullTag:
			items = append(items, item)
		default:
			items = append(items, m.merge(Flat{}, item, at.Item(n)))
		}
	}
	top.Children = items
	return top
}

// mergeByName is for a mapping over a list of named items. It is how null gets to remove one.
func (m Merger) mergeByName(base, top Flat, identity string, at problem.Place) Flat {
	items, index := slices.Clone(base.Children), base.index(identity)
	for _, entry := range top.Children {
		name, entryAt := entry.Key, at.Field(entry.Key)
		entryAt.RecordIn(entry.At)
		entry.Key = ""
		if i, isThere := index[name]; isThere {
			items[i] = m.merge(items[i], entry, entryAt)
		} else {
			m.Problems.Errorf(entryAt, "no item has this %s; %s", identity, problem.Suggest(name, base.names(identity)))
		}
	}
	top.Tag, top.Children = listTag, slices.DeleteFunc(items, isRemoved)
	return top
}

// isBare reports whether a key has no value at all. That is what is left when all below it is commented out, so it must not remove.
func isBare(f Flat) bool { return f.Tag == nullTag && f.Text == "" }

// WithNullsWritten returns a value in which each bare key has null. In what 0.2 recorded, such a key removes.
func (f Flat) WithNullsWritten() Flat {
	if isBare(f) {
		f.Text = "null"
	}
	f.Children = slices.Clone(f.Children)
	for i, child := range f.Children {
		f.Children[i] = child.WithNullsWritten()
	}
	return f
}

const bareKey = "has no value; write null to remove what it has before this Overlay, or take the line out"

func isRemoved(f Flat) bool { return f.Tag == "" }

// identity returns the key that names each item of the lists, and no two of one list alike; "" if there is none.
func (m Merger) identity(lists ...Flat) string {
	for _, key := range m.Identities {
		if !slices.ContainsFunc(lists, func(list Flat) bool { return !list.isNamedBy(key) }) {
			return key
		}
	}
	return ""
}

func (f Flat) isNamedBy(key string) bool {
	names := slices.Compact(slices.Sorted(slices.Values(f.names(key))))
	return f.Tag == listTag && len(names) > 0 && len(names) == len(f.Children) && names[0] != ""
}

func (f Flat) names(key string) (names []string) {
	for _, item := range f.Children {
		names = append(names, item.text(key))
	}
	return names
}

func (f Flat) index(key string) map[string]int {
	index := map[string]int{}
	for i, name := range f.names(key) {
		index[name] = i
	}
	return index
}

func (f Flat) text(key string) string { return f.Field(key).Text }

// Field returns a mapping's value; the zero value if it has none.
func (f Flat) Field(key string) Flat {
	if i := slices.IndexFunc(f.Children, func(field Flat) bool { return field.Key == key }); i >= 0 {
		return f.Children[i]
	}
	return Flat{}
}

// Without returns a mapping without some of its keys.
func (f Flat) Without(keys ...string) Flat {
	f.Children = slices.DeleteFunc(slices.Clone(f.Children), func(field Flat) bool { return slices.Contains(keys, field.Key) })
	return f
}
