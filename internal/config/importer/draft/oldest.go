package draft

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"slipway/internal/node/versions"
)

//go:embed oldest.yaml
var oldestText []byte

// OldestTakes returns a program's flags, or the feature-gates, in the oldest Kubernetes that Slipway runs.
func OldestTakes(what string) []string { return strings.Fields(oldestLists()[what]) }

var oldestLists = sync.OnceValue(func() (lists map[string]string) {
	_ = yaml.Load(oldestText, &lists) // A test reads it.
	return lists
})

// dropRetired is for a spec of the oldest version, to which every older one is raised. A program does not start with a flag or a gate that it lacks.
func (d *Draft) dropRetired() {
	oldest := fmt.Sprint("1.", versions.OldestMinor)
	if version := d.Spec.Get("kubernetes", "version").String(); version != oldest && !strings.HasPrefix(version, oldest+".") {
		return
	}
	gates := OldestTakes("feature-gates")
	lost := func(names []string) string {
		return "Kubernetes " + oldest + " has no gate to set for " + strings.Join(names, ", ")
	}
	for _, program := range programs {
		args, flags := d.ControlPlane().At(program[0], "args"), OldestTakes(program[1])
		for _, name := range args.keys() {
			if !slices.Contains(flags, name) {
				(&spot{Node: args.Get(name), parent: &spot{Node: args}}).drop(fmt.Sprintf("%s %s does not offer the flag %s", program[1], oldest, name))
			}
		}
		if value := args.Get("feature-gates"); value.String() != "" {
			kept, gone := splitGates(value.String(), gates)
			value.data = strings.Join(kept, ",")
			if kept == nil {
				(&spot{Node: value, parent: &spot{Node: args}}).drop(lost(gone))
			} else if gone != nil {
				value.Noted(lost(gone) + ", so the others stay alone")
			}
		}
	}
	for _, s := range d.root.spots() {
		if s.parent == nil || s.parent.key != "featureGates" || slices.Contains(gates, s.key) {
			continue
		}
		if len(s.from) == 0 && len(s.parent.from) > 0 { // The gates were written as one flag.
			s.parent.from[0].Notef("%s", lost([]string{s.key}))
		}
		s.drop(lost([]string{s.key}))
	}
}

func splitGates(pairs string, known []string) (kept, gone []string) {
	for pair := range strings.SplitSeq(pairs, ",") {
		if name, _, _ := strings.Cut(strings.TrimSpace(pair), "="); slices.Contains(known, name) {
			kept = append(kept, strings.TrimSpace(pair))
		} else {
			gone = append(gone, name)
		}
	}
	return kept, gone
}
