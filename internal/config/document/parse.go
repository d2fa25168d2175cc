// Package document reads YAML and JSON as people save them, within limits,
// and decodes them strictly with the place of every field.
package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"slipway/internal/config/problem"
)

// Limits on one file, with its aliases expanded.
const (
	MaxDepth         = 100
	MaxValues        = 1_000_000
	maxExpandedBytes = 8 * MaxBytes
)

// Document is one YAML document of a file.
type Document struct {
	At   problem.Place
	root *yaml.Node
	// files holds where each key and item was written, if that may be another file than At's.
	files map[*yaml.Node]string
}

// Parse splits a file into its documents, leaving out empty ones.
func Parse(file string, data []byte, problems *problem.List) []Document {
	wholeFile := problem.Start(problem.Position{File: file})
	text, err := Text(data)
	if err != nil {
		problems.Errorf(wholeFile, "%v", err)
		return nil
	}
	loader, err := yaml.NewLoader(bytes.NewReader(joinSurrogates(text)), yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(MaxDepth))))
	if err != nil {
		problems.Errorf(wholeFile, "%v", err)
		return nil
	}
	var documents []Document
	var used budget
	for {
		var node yaml.Node
		if err := loader.Load(&node); errors.Is(err, io.EOF) {
			return documents
		} else if err != nil {
			reportSyntax(file, text, err, problems)
			return documents
		}
		if len(node.Content) == 0 || isNull(node.Content[0]) {
			continue
		}
		root := node.Content[0]
		at := problem.Start(problem.Position{File: file, Line: root.Line, Column: root.Column})
		if err := used.spend(root, 0); err != nil {
			problems.Errorf(at, "%v", err)
			return documents
		}
		documents = append(documents, Document{At: at, root: root})
	}
}

// Scalar returns a top-level field's text, or "" if there is none.
func (d Document) Scalar(name string) string {
	if d.root.Kind != yaml.MappingNode {
		return ""
	}
	for _, field := range d.decoder(&problem.List{}).fields(d.root, d.At) {
		if field.name == name {
			return follow(field.value).Value
		}
	}
	return ""
}

// budget counts a file's size with its aliases expanded, and gives up at the
// limit, so that a small file cannot stand for a huge one.
type budget struct{ values, bytes int }

func (b *budget) spend(node *yaml.Node, depth int) error {
	node = follow(node)
	b.values++
	b.bytes += len(node.Value)
	switch {
	case depth > MaxDepth:
		return fmt.Errorf("is nested deeper than the limit of %d levels, or an alias contains itself", MaxDepth)
	case b.values > MaxValues || b.bytes > maxExpandedBytes:
		return fmt.Errorf("expands past the limit of %d values or %d MiB; use fewer aliases", MaxValues, maxExpandedBytes>>20)
	}
	for _, child := range node.Content {
		if err := b.spend(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}
