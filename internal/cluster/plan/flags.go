package plan

import (
	"slices"

	"sigs.k8s.io/yaml"

	"slipway/internal/effect"
	"slipway/internal/node/revision"
	"slipway/internal/sys/diff"
)

// describeKubeadmConfig shows a component's flags as flags, and only the rest of its config as YAML.
func describeKubeadmConfig(old, next *revision.Revision, change revision.FileChange) (lines []effect.Effect, isConfig bool) {
	i := slices.IndexFunc(next.Components, func(c revision.Component) bool { return c.KubeadmConfig == change.Path })
	if i < 0 || change.Old == nil || change.New == nil || change.Edited != nil {
		return nil, false
	}
	name := next.Components[i].Name
	if text := diff.Text(flagsOf(old, name), flagsOf(next, name)); text != nil {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "flags of " + name, Diff: text})
	}
	before, after := *change.Old, *change.New
	before.Content, after.Content = withoutFlags(before.Content), withoutFlags(after.Content)
	if before.Identity() != after.Identity() {
		lines = append(lines, describeFile(revision.FileChange{Path: change.Path, Old: &before, New: &after}))
	}
	return lines, lines != nil
}

func flagsOf(r *revision.Revision, component string) (text []byte) {
	settings, _ := r.Settings(component) // With none, the change shows as YAML.
	for _, arg := range settings.ExtraArgs {
		text = append(text, "--"+arg.Name+"="+arg.Value+"\n"...)
	}
	return text
}

func withoutFlags(config []byte) []byte {
	var fields map[string]any
	if err := yaml.Unmarshal(config, &fields); err != nil {
		return config
	}
	dropFlags(fields)
	text, _ := yaml.Marshal(fields) // It came from YAML.
	return text
}

func dropFlags(fields map[string]any) {
	delete(fields, "extraArgs")
	for key, value := range fields {
		if section, ok := value.(map[string]any); ok {
			dropFlags(section)
			if len(section) == 0 {
				delete(fields, key)
			}
		}
	}
}
