package draft

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"slipway/internal/config/document"
	"slipway/internal/config/importer/source"
)

// Node is a value of the spec, with the source fields that it stands for. Those
// count as carried over only if the Node is still there when the spec is written.
// A nil Node is a value that is not there.
type Node struct {
	data   any
	fields map[string]*Node
	items  []*Node
	// listedAs is what makes two entries of a list the same one.
	listedAs string

	from []*source.Field
	note string
	// todo marks the value in the spec, besides the note.
	todo bool
}

// Map is the fields of a mapping, each something that Of takes.
type Map map[string]any

// Of makes a Node of a string, number, boolean, Map or list, or copies a source
// field. It returns nil for nothing, an empty string or an empty list.
func Of(value any, from ...*source.Field) *Node {
	var n *Node
	switch value := value.(type) {
	case nil:
	case *Node:
		n = value
	case *source.Field:
		n = copyField(value)
	case Map:
		n = &Node{fields: map[string]*Node{}}
		for key, inner := range value {
			n.Set(key, inner)
		}
	case []*Node:
		n = listOf(value)
	case []string:
		n = listOf(value)
	default:
		if value != "" {
			n = &Node{data: value}
		}
	}
	if n != nil {
		n.from = append(n.from, slices.DeleteFunc(slices.Clone(from), func(f *source.Field) bool { return f == nil })...)
	}
	return n
}

func listOf[T any](values []T) *Node {
	n := &Node{}
	for _, value := range values {
		if item := Of(value); item != nil {
			n.items = append(n.items, item)
		}
	}
	if n.items == nil {
		return nil
	}
	return n
}

func copyField(f *source.Field) *Node {
	switch f.Shape() {
	case document.Single:
		data := f.Data()
		if _, isBool := data.(bool); !isBool && fmt.Sprint(data) != f.Content() {
			data = f.Content() // 1.30 and 007 stay as they were typed.
		}
		return &Node{data: data, from: []*source.Field{f}}
	case document.List:
		return listOf(f.Items())
	case document.Mapping:
		n := Of(Map{})
		for _, entry := range f.Entries() {
			n.Set(entry.Name(), entry)
		}
		if len(f.Entries()) == 0 {
			n.from = []*source.Field{f}
		}
		return n
	default:
		return nil
	}
}

// Text is a single value of the source as a string, without the spaces around it.
func Text(f *source.Field) *Node { return Of(f.Text(), f) }

// Content is a single value of the source exactly as it is, even if empty.
func Content(f *source.Field) *Node {
	if f == nil {
		return nil
	}
	return Of(&Node{data: f.Content()}, f)
}

// Number is a whole number of the source.
func Number(f *source.Field) *Node {
	if f == nil {
		return nil
	}
	return Of(f.Int(0), f)
}

// Noted adds a note that is given if the value stays.
func (n *Node) Noted(note string) *Node {
	if n != nil {
		n.note = note
	}
	return n
}

// Todo is Noted for a value that the user must see to, which the spec marks too.
func (n *Node) Todo(note string) *Node {
	if n != nil {
		n.note, n.todo = note, true
	}
	return n
}

// Copy returns one that can change, or be dropped, by itself.
func (n *Node) Copy() *Node {
	twin := *n
	twin.fields, twin.items, twin.from = maps.Clone(n.fields), slices.Clone(n.items), slices.Clone(n.from)
	for key, inner := range twin.fields {
		twin.fields[key] = inner.Copy()
	}
	for i, item := range twin.items {
		twin.items[i] = item.Copy()
	}
	return &twin
}

// Items returns a list's elements.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return n.items
}

func (n *Node) texts() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.String())
	}
	return texts
}

// String returns a single value as text, and "" for anything else.
func (n *Node) String() string {
	if n == nil || n.data == nil {
		return ""
	}
	return fmt.Sprint(n.data)
}

// Int returns a whole number, and 0 for anything else.
func (n *Node) Int() int {
	number, _ := strconv.Atoi(n.String())
	return number
}

func (n *Node) keys() []string { return slices.Sorted(maps.Keys(n.fields)) }

// identity is the same for equal values, wherever they came from.
func (n *Node) identity() string {
	text, _ := json.Marshal(n.plain()) // Plain data.
	return string(text)
}

func (n *Node) plain() any {
	switch {
	case n == nil:
		return nil
	case n.fields != nil:
		fields := map[string]any{}
		for key, inner := range n.fields {
			fields[key] = inner.plain()
		}
		return fields
	case n.data == nil:
		items := []any{}
		for _, item := range n.items {
			items = append(items, item.plain())
		}
		return items
	default:
		return n.data
	}
}
