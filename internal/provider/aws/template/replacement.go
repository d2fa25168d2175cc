package template

import (
	"encoding/json"
	"slices"

	"slipway/internal/effect"
	"slipway/internal/sys/diff"
)

// Replacement is what a change set says of a resource that may be made anew.
type Replacement struct {
	Name, Type string
	IsCertain  bool
}

// namedBy holds the properties that name a resource. CloudFormation cannot replace one that keeps its name.
var namedBy = []string{"Name", "AutoScalingGroupName", "LaunchTemplateName", "RoleName", "InstanceProfileName", "BucketName", "QueueName"}

// KeepsItsName reports whether a resource has one name of Slipway's choosing in both templates.
func KeepsItsName(resource string, old, next *Template) bool {
	nameIn := func(t *Template) string {
		var r struct{ Properties map[string]any }
		data, _ := json.Marshal(t.Resources[resource]) // Plain data.
		_ = json.Unmarshal(data, &r)
		if _, isPolicy := r.Properties["PolicyName"]; isPolicy { // Its RoleName is another's.
			return ""
		}
		for _, property := range namedBy {
			if name, isText := r.Properties[property].(string); isText {
				return name
			}
		}
		return ""
	}
	return nameIn(old) != "" && nameIn(old) == nameIn(next)
}

// WithReplacements marks the lines of those resources, and adds one where only something that a resource refers to changes.
func WithReplacements(lines []effect.Effect, replacements []Replacement) []effect.Effect {
	for _, r := range replacements {
		i := slices.IndexFunc(lines, func(line effect.Effect) bool { return line.Name == r.Name })
		if i < 0 {
			i, lines = len(lines), append(lines, effect.OnResource(diff.Tilde, r.Type, r.Name))
		}
		lines[i].Replaces, lines[i].Note, lines[i].OneWay = true, r.Type+" may be replaced", slices.Contains(lasting, r.Type)
		if r.IsCertain {
			lines[i].Note = r.Type + " is replaced"
		}
	}
	return lines
}
