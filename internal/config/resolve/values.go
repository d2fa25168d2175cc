package resolve

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"

	"slipway/internal/config/chart"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
)

// valuesSource reads in the CLI even what lies in AWS, since the chart is rendered here.
func (r *resolver) valuesSource(source *spec.ValuesSource) {
	body := spec.Body{From: &source.Source}
	r.body(&body)
	if remote := body.Value.Remote; remote != nil && remote.Version != "" {
		var err error
		if body.Value.Data, err = r.outside.Read(r.ctx, *remote); err != nil {
			r.problems.Errorf(source.At, "%v", err)
		}
		body.Value.Known = err == nil
	}
	r.clean(&body.Value, source.At)
	source.Value = body.Value
}

// chartValues is all of a chart's values, in three forms.
type chartValues struct {
	real map[string]any
	// decoy has other values in the place of secret ones, and public has none.
	decoy, public map[string]any
	secrets       []string
	// lacking names a source that could not be read.
	lacking string
}

func valuesOf(helm *spec.Helm, problems *problem.List) (v chartValues) {
	add := func(values map[string]any, isSecret bool) {
		v.real = spec.MergeFields(v.real, values)
		if isSecret {
			v.secrets = append(v.secrets, chart.Values(values)...)
			values, _ = chart.Decoy(values).(map[string]any)
		} else {
			v.public = spec.MergeFields(v.public, values)
		}
		v.decoy = spec.MergeFields(v.decoy, values)
	}
	for _, source := range helm.ValuesFrom {
		if source.Value.Known {
			add(parseValues(source, problems), source.Value.Secret)
		} else {
			v.lacking = source.Value.Origin
		}
	}
	add(helm.Values, false)
	return v
}

func parseValues(source spec.ValuesSource, problems *problem.List) (values map[string]any) {
	if source.Path != "" {
		var value any = strings.TrimSuffix(string(source.Value.Data), "\n") // Editors and echo end a file with one.
		for _, key := range slices.Backward(strings.Split(source.Path, ".")) {
			values = map[string]any{key: value}
			value = values
		}
		return values
	}
	switch err := yaml.Unmarshal(source.Value.Data, &values); {
	case err != nil && source.Value.Secret: // The cause may quote it.
		problems.Errorf(source.At, "%s is not a YAML mapping; if it holds one value, say which under path", source.Value.Origin)
	case err != nil:
		problems.Errorf(source.At, "%s is not a YAML mapping: %v", source.Value.Origin, err)
	}
	return values
}
