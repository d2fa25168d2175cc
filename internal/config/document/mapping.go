package document

import (
	"go.yaml.in/yaml/v4"

	"slipway/internal/config/problem"
)

type field struct {
	name  string
	value *yaml.Node
}

// fields lists a mapping's entries, with merge keys (<<) resolved, and records
// their places. A key written twice is an error; one that overrides a merged
// key is not.
func (d *decoder) fields(mapping *yaml.Node, at problem.Place) []field {
	return d.collect(mapping, at, map[string]bool{})
}

func (d *decoder) collect(mapping *yaml.Node, at problem.Place, taken map[string]bool) []field {
	var fields []field
	var merged []*yaml.Node
	firstLines := map[string]int{}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := follow(mapping.Content[i]), mapping.Content[i+1]
		switch first, repeated := firstLines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.problems.Errorf(at, "has a key that is not plain text at line %d; quote values that start with {", key.Line)
		case key.ShortTag() == "!!merge" && follow(value).Kind == yaml.SequenceNode:
			merged = append(merged, follow(value).Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case repeated:
			original := at.Field(key.Value).Position()
			d.record(at.Field(key.Value), key)
			d.problems.Errorf(at.Field(key.Value), "duplicate key; it is already set at line %d", first)
			at.Field(key.Value).RecordIn(original)
		case !taken[key.Value]:
			firstLines[key.Value], taken[key.Value] = key.Line, true
			d.record(at.Field(key.Value), key)
			fields = append(fields, field{key.Value, value})
		}
	}
	for _, source := range merged {
		source = follow(source)
		if source.Kind == yaml.MappingNode {
			fields = append(fields, d.collect(source, at, taken)...)
		} else {
			d.problems.Errorf(at, "merges (<<) something that is not a mapping")
		}
	}
	return fields
}
