package document

import (
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// YAML returns the document as a person would write it.
func (f Flat) YAML() ([]byte, error) {
	root := f.node(map[*yaml.Node]string{})
	restyle(root)
	return Dump(root)
}

// restyle keeps the quotes that were written, as a mode needs them.
func restyle(node *yaml.Node) {
	if node.Kind == yaml.ScalarNode && node.Tag == textTag && (node.Style == 0 || strings.Contains(node.Value, "\n")) {
		node.Style = TextNode(node.Value).Style
	}
	for _, child := range node.Content {
		restyle(child)
	}
}

// Dump writes YAML in the layout of the manual.
func Dump(root *yaml.Node) ([]byte, error) {
	return yaml.Dump(root, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1), yaml.WithQuotePreference(yaml.QuoteDouble))
}

// TextNode returns a value that is read back as this very text.
func TextNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: textTag, Value: text}
	// A block cannot start with white space, nor hold what an editor would take for a line end.
	isOdd := strings.TrimLeftFunc(text, unicode.IsSpace) != text || strings.ContainsAny(text, "\r\u0085\u2028\u2029\ufeff")
	if isOdd || text == "<<" || slices.Contains([]string{"yes", "no", "on", "off"}, strings.ToLower(text)) {
		node.Style = yaml.DoubleQuotedStyle
	} else if strings.Contains(text, "\n") {
		node.Style = yaml.LiteralStyle
	}
	return node
}
