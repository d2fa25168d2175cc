package document

import (
	"reflect"

	"go.yaml.in/yaml/v4"

	"slipway/internal/config/problem"
)

// Shape is what a Value is.
type Shape int

// The shapes. Null is also that of a value that is not there.
const (
	Null Shape = iota
	Single
	List
	Mapping
)

// Value is a part of a document whose fields are not known beforehand.
type Value struct {
	// Key is its name in a mapping.
	Key   string
	At    problem.Position
	Shape Shape
	// Text is a single value as it was typed; Data is the string, number or boolean that it stands for.
	Text     string
	Data     any
	Unquoted bool
	// TextLine is the file's line at which the text of a | block starts, else 0.
	TextLine int
	Children []Value
}

// Tree returns the document in the order written, with aliases and merges resolved.
func (d Document) Tree(problems *problem.List) Value {
	return d.decoder(problems).tree("", d.root, d.At)
}

func (d *decoder) tree(key string, node *yaml.Node, at problem.Place) Value {
	value := Value{Key: key, At: at.Position()}
	node = follow(node)
	switch {
	case swallowsText(node):
		d.problems.Unreadablef(at, swallowedText)
	case node.Kind == yaml.MappingNode:
		value.Shape = Mapping
		for _, field := range d.fields(node, at) {
			value.Children = append(value.Children, d.tree(field.name, field.value, at.Field(field.name)))
		}
	case node.Kind == yaml.SequenceNode:
		value.Shape = List
		for i, item := range node.Content {
			d.record(at.Item(i), item)
			value.Children = append(value.Children, d.tree("", item, at.Item(i)))
		}
	case !isNull(node):
		value.Shape, value.Text, value.Unquoted = Single, node.Value, node.Style == 0
		d.decodeAny(node, reflect.ValueOf(&value.Data).Elem(), at)
		if node.Style&yaml.LiteralStyle != 0 {
			value.TextLine = node.Line + 1
		}
	}
	return value
}
