package compile

import (
	"fmt"
	"path"
	"strings"
	"time"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
)

const (
	defaultHookTimeout  = 5 * time.Minute
	defaultCheckTimeout = 30 * time.Second
)

func (b *builder) hooks() {
	for _, declared := range b.node.Hooks {
		hook := revision.Hook{Name: declared.Name, Stage: revision.Stage(declared.Stage), Run: revision.Run(declared.Run),
			Timeout: declared.Timeout.Or(defaultHookTimeout), WarnOnly: declared.OnFailure == "warn"}
		dir := path.Join(paths.ConfigDir, "hooks", declared.Name)
		var files []revision.File
		if declared.Container != nil {
			hook.Image = b.images.Resolve(declared.Container.Image, declared.At.Field("container").Field("image"))
			hook.Command = declared.Container.Command
			b.revision.Images = append(b.revision.Images, hook.Image)
		} else {
			hook.Script = path.Join(dir, "script")
			files = append(files, b.fileOf(hook.Script, declared.Value, 0o500))
			if declared.Value.Known && strings.TrimSpace(string(declared.Value.Data)) == "" {
				b.problems.Errorf(declared.At, "the script is empty")
			}
		}
		for i, value := range environment(declared) {
			hook.EnvFiles = append(hook.EnvFiles, path.Join(dir, fmt.Sprintf("env-%d.json", i+1)))
			files = append(files, b.fileOf(hook.EnvFiles[i], value, 0o400))
		}
		b.addHook(declared.At, hook, files)
	}
}

// environment lists a hook's sets of variables, the weakest first.
func environment(hook spec.Hook) []spec.Value {
	var values []spec.Value
	for _, source := range hook.EnvFrom {
		values = append(values, source.Value)
	}
	if len(hook.Env) > 0 {
		values = append(values, spec.Value{Data: toJSON(hook.Env)})
	}
	return values
}

func (b *builder) addHook(at problem.Place, hook revision.Hook, files []revision.File) {
	// The image counts by its upstream name: moving it to a registry is no change to the hook.
	inputs := []any{b.images.Upstream(hook.Image), hook.Command}
	for _, file := range files {
		b.add(at, file)
		inputs = append(inputs, file.Identity())
	}
	hook.Digest = revision.Hash(inputs)
	b.revision.Hooks = append(b.revision.Hooks, hook)
}

func (b *builder) healthChecks() {
	for _, check := range b.node.HealthChecks {
		script := path.Join(paths.ConfigDir, "checks", check.Name)
		b.add(check.At, revision.File{Path: script, Content: []byte(check.Script), Mode: 0o500})
		b.revision.Checks = append(b.revision.Checks, revision.Check{Name: check.Name, Path: script, Timeout: check.Timeout.Or(defaultCheckTimeout)})
	}
}
