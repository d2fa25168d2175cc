package resolve

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"slipway/internal/aws/awsvalue"
	"slipway/internal/config/document"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
)

// body reads content byte for byte.
func (r *resolver) body(body *spec.Body) {
	switch {
	case body.Content != nil:
		body.Value = spec.Value{Data: []byte(*body.Content), Known: true}
	case body.From != nil:
		body.Value = r.source(body.From)
		body.Value.Secret, body.Value.IgnoreChange = body.From.IsSecret(), body.From.OnChange == "ignore"
	}
}

// text reads content that systemd or a shell will read, neither of which
// copes with a byte order mark or CRLF.
func (r *resolver) text(body *spec.Body, at problem.Place) {
	r.body(body)
	r.clean(&body.Value, at)
}

func (r *resolver) clean(value *spec.Value, at problem.Place) {
	if !value.Known {
		return
	}
	text, err := document.Text(value.Data)
	if err != nil {
		r.problems.Errorf(at, "%s %v", value.Origin, err)
	}
	value.Data, value.Known = text, err == nil
}

func (r *resolver) source(from *spec.Source) spec.Value {
	switch {
	case from.File != "":
		return r.file(from.At.Field("file"), from.File)
	case from.SecretFile != "":
		return r.file(from.At.Field("secretFile"), from.SecretFile)
	case from.Env != "":
		text, isSet := os.LookupEnv(from.Env)
		if !isSet {
			r.problems.Errorf(from.At.Field("env"), "the variable %s is not set; export it", from.Env)
		}
		return spec.Value{Data: []byte(text), Known: isSet, Origin: "variable " + from.Env}
	case from.Secret != nil:
		return r.key(from.At.Field("secret"), true, from.Secret)
	case from.ConfigMap != nil:
		return r.key(from.At.Field("configMap"), false, from.ConfigMap)
	case from.AWSSecret != nil:
		return r.remote(from.At.Field("awsSecret"), revision.Remote{Name: from.AWSSecret.Name, Key: from.AWSSecret.Key, Region: from.AWSSecret.Region})
	case from.AWSParameter != nil:
		return r.remote(from.At.Field("awsParameter"), revision.Remote{Parameter: true, Name: from.AWSParameter.Name, Region: from.AWSParameter.Region})
	default:
		return spec.Value{}
	}
}

func (r *resolver) file(at problem.Place, written string) spec.Value {
	path := spec.LocalPath(at, written)
	data, err := document.ReadFile(path)
	if err != nil {
		r.problems.Errorf(at, "%s: %v", path, err)
	}
	return spec.Value{Data: data, Known: err == nil, Origin: "file " + written, File: path}
}

func (r *resolver) remote(at problem.Place, remote revision.Remote) spec.Value {
	if parsed, err := arn.Parse(remote.Name); err == nil {
		remote.Region = cmp.Or(remote.Region, parsed.Region)
	} else if cloud := r.input.Cluster.Spec.Provider.Cloud(); cloud != nil {
		remote.Region = cmp.Or(remote.Region, cloud.Region)
	}
	if r.outside != nil && remote.Name != "" {
		var err error
		if remote, err = r.outside.Pin(r.ctx, remote); err != nil {
			r.problems.Errorf(at, "%v", err)
		}
	}
	return spec.Value{Remote: &remote, Origin: strings.TrimSpace(awsvalue.Describe(remote) + " " + remote.Key)}
}

func (r *resolver) key(at problem.Place, secret bool, ref *spec.KeyRef) spec.Value {
	key := spec.ObjectKey{Secret: secret, ObjectRef: ref.ObjectRef}
	values, found := r.object(at, key)
	data, hasKey := values[ref.Key]
	if found && !hasKey {
		r.problems.Errorf(at.Field("key"), "%s has no key %q; %s", key, ref.Key, problem.Suggest(ref.Key, slices.Sorted(maps.Keys(values))))
	}
	return spec.Value{Data: data, Known: hasKey, Origin: key.String() + " key " + ref.Key}
}

func (r *resolver) object(at problem.Place, key spec.ObjectKey) (map[string][]byte, bool) {
	if values, ok := r.input.Objects[key]; ok || key.Name == "" {
		return values, ok
	}
	if r.outside == nil {
		r.problems.Warnf(at, "%s is not in the input, so the running cluster must have it", key)
		return nil, false
	}
	object, asked := r.objects[key]
	if !asked {
		object.values, object.err = r.outside.Object(r.ctx, key)
		r.objects[key] = object
	}
	if object.err != nil {
		r.problems.Errorf(at, "%s is not in the input, and %v", key, object.err)
	}
	return object.values, object.err == nil
}

func (r *resolver) variables(source *spec.EnvSource) {
	key, at := spec.ObjectKey{}, source.At
	switch {
	case source.Secret != nil:
		key, at = spec.ObjectKey{Secret: true, ObjectRef: *source.Secret}, at.Field("secret")
	case source.ConfigMap != nil:
		key, at = spec.ObjectKey{ObjectRef: *source.ConfigMap}, at.Field("configMap")
	}
	values, found := r.object(at, key)
	variables := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch value := values[name]; {
		case !spec.IsVariableName(name):
			r.problems.Warnf(at, "the key %q of %s is not a variable's name, and is left out", name, key)
		case !utf8.Valid(value) || slices.Contains(value, 0):
			r.problems.Errorf(at, "the key %q of %s is not text, so it cannot be a variable; deliver it under files", name, key)
		default:
			variables[name] = string(value)
		}
	}
	data, _ := json.MarshalIndent(variables, "", "  ") // Strings always encode.
	source.Value = spec.Value{Data: append(data, '\n'), Known: found, Secret: key.Secret, Origin: key.String(), IgnoreChange: source.OnChange == "ignore"}
}
