package compile

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"sigs.k8s.io/yaml"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
)

// format is a syntax, with the parser that the programs on a node use for it.
type format struct {
	name  string
	parse func(data []byte) error
}

var (
	yamlFormat = format{"YAML", func(data []byte) error {
		_, err := yaml.YAMLToJSON(data)
		return err
	}}
	jsonFormat = format{"JSON", func(data []byte) error { return json.Unmarshal(data, new(any)) }}
	tomlFormat = format{"TOML", func(data []byte) error {
		err := toml.Unmarshal(data, new(fields))
		if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := placed.Position()
			return fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
		}
		return err
	}}
	formatsByExtension = map[string]format{".yaml": yamlFormat, ".yml": yamlFormat, ".json": jsonFormat, ".toml": tomlFormat, ".conflist": jsonFormat}
)

// fault says why a value is not in the format; "" if it is, or is not known here.
func (f format) fault(value spec.Value) string {
	if !value.Known {
		return ""
	}
	switch err := f.parse(value.Data); {
	case err == nil:
		return ""
	case value.Secret: // A parser quotes its input.
		return "is not valid " + f.name
	default:
		return fmt.Sprintf("is not valid %s (%s)", f.name, strings.TrimPrefix(strings.TrimPrefix(err.Error(), "yaml: "), "toml: "))
	}
}

// checkFormat refuses a file that containerd would not start with. Of other files only the name tells the format, so they get a warning.
func (b *builder) checkFormat(file string, value spec.Value, at problem.Place) {
	syntax, isKnown := formatsByExtension[path.Ext(file)]
	if path.Dir(file) == paths.ManifestDir {
		syntax, isKnown = yamlFormat, true
	}
	if !isKnown {
		return
	}
	switch fault := syntax.fault(value); {
	case fault == "":
	case path.Dir(file) == containerdImports && path.Ext(file) == ".toml":
		b.problems.Errorf(at, "%s %s, and containerd would not start; mend it", path.Base(file), fault)
	default:
		b.problems.Warnf(at, "%s %s; mend it, unless it is not meant to be", path.Base(file), fault)
	}
}

// yamlFlags name a file in YAML, besides kubeconfigs and those that checkConfigFile reads.
var yamlFlags = []string{"audit-policy-file", "admission-control-config-file", "egress-selector-config-file", "tracing-config-file", "config"}

// checkFlagFormat refuses a file that the component would not start with.
func (b *builder) checkFlagFormat(p *pod, f flag) {
	if !slices.Contains(yamlFlags, f.name) && !strings.HasSuffix(f.name, "kubeconfig") && !strings.HasSuffix(f.name, "-webhook-config-file") {
		return
	}
	for _, declared := range p.declared.Files {
		if path.Join(componentDir(p.name), declared.Name) != f.value {
			continue
		}
		if fault := yamlFormat.fault(declared.Value); fault != "" {
			b.problems.Errorf(declared.At, "%s %s, and %s would not start; mend it", declared.Name, fault, p.name)
		}
	}
}
