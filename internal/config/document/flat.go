package document

import (
	"go.yaml.in/yaml/v4"

	"slipway/internal/config/problem"
)

// Flat is a document, or a part of one, with its aliases and merge keys resolved. Each value knows
// where it was written, so parts of different files can be mixed. History stores it as JSON.
type Flat struct {
	// Key is its name in a mapping.
	Key string           `json:"key,omitempty"`
	At  problem.Position `json:"at"`
	// Tag is YAML's, such as !!map, !!seq or !!str.
	Tag      string `json:"tag"`
	Text     string `json:"text,omitempty"`
	Quoted   bool   `json:"quoted,omitempty"`
	Children []Flat `json:"children,omitempty"`
}

const (
	mappingTag = "!!map"
	listTag    = "!!seq"
	textTag    = "!!str"
	nullTag    = "!!null"
	// anchorTag stands for a value such as &abc, so that decoding still refuses it.
	anchorTag = "!anchor"
)

// Flatten reports only what the result can no longer show, such as a key that is written twice.
func (d Document) Flatten(problems *problem.List) Flat {
	return d.decoder(problems).flatten("", d.root, d.At)
}

func (d *decoder) flatten(key string, node *yaml.Node, at problem.Place) Flat {
	node = follow(node)
	flat := Flat{Key: key, At: at.Position(), Tag: node.ShortTag()}
	switch {
	case node.Kind == yaml.MappingNode:
		flat.Tag = mappingTag
		for _, field := range d.fields(node, at) {
			flat.Children = append(flat.Children, d.flatten(field.name, field.value, at.Field(field.name)))
		}
	case node.Kind == yaml.SequenceNode:
		flat.Tag = listTag
		for i, item := range node.Content {
			d.record(at.Item(i), item)
			flat.Children = append(flat.Children, d.flatten("", item, at.Item(i)))
		}
	case isNull(node) && swallowsText(node):
		flat.Tag = anchorTag
	default:
		flat.Text, flat.Quoted = node.Value, isQuoted(node)
	}
	return flat
}

func isQuoted(node *yaml.Node) bool {
	return node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
}

// Document returns one whose messages point to where each value was written.
func (f Flat) Document() Document {
	d := Document{At: problem.Start(f.At), files: map[*yaml.Node]string{}}
	d.root = f.node(d.files)
	return d
}

func (f Flat) node(files map[*yaml.Node]string) *yaml.Node {
	placed := func(node *yaml.Node, at problem.Position) *yaml.Node {
		node.Line, node.Column, files[node] = at.Line, at.Column, at.File
		return node
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: f.Tag, Value: f.Text}
	switch {
	case f.Tag == mappingTag:
		node.Kind = yaml.MappingNode
	case f.Tag == listTag:
		node.Kind = yaml.SequenceNode
	case f.Quoted:
		node.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range f.Children {
		if f.Tag == mappingTag {
			node.Content = append(node.Content, placed(TextNode(child.Key), child.At))
		}
		node.Content = append(node.Content, child.node(files))
	}
	return placed(node, f.At)
}

// IsMapping reports whether its Children have keys.
func (f Flat) IsMapping() bool { return f.Tag == mappingTag }

// WithText returns it as a single value.
func (f Flat) WithText(text string) Flat {
	return Flat{Key: f.Key, At: f.At, Tag: textTag, Text: text}
}

// Map returns a copy in which change has had each single value.
func (f Flat) Map(change func(Flat) Flat) Flat {
	if f.Tag != mappingTag && f.Tag != listTag {
		return change(f)
	}
	children := make([]Flat, len(f.Children))
	for i, child := range f.Children {
		children[i] = child.Map(change)
	}
	f.Children = children
	return f
}
