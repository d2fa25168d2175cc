package resolve

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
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
		body.Value.IgnoreChange = body.From.OnChange == "ignore"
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
	if bytes.Contains(text, []byte("\r")) && !bytes.Contains(text, []byte("\n")) {
		err = errors.New("ends its lines with CR alone, which systemd and shells take for one line; save it with LF")
	}
	if err != nil {
		r.problems.Errorf(at, "%s %v", cmp.Or(value.Origin, "its content"), err)
	}
	value.Data, value.Known = text, err == nil
}

func (r *resolver) source(from *spec.Source) spec.Value {
	read := func(field, origin string, how func(*resolver, problem.Place) spec.Value) spec.Value {
		at := from.At.Field(field)
		return r.recorded(at, origin, from.IsSecret(), func(r *resolver) spec.Value { return how(r, at) })
	}
	file := func(field, written string) spec.Value {
		value := read(field, "file "+written, func(r *resolver, at problem.Place) spec.Value { return r.file(at, written) })
		value.File = spec.LocalPath(from.At.Field(field), written)
		return value
	}
	key := func(field string, ref *spec.KeyRef) spec.Value {
		object := spec.ObjectKey{Secret: from.IsSecret(), ObjectRef: ref.ObjectRef}
		return read(field, object.String()+" key "+ref.Key, func(r *resolver, at problem.Place) spec.Value { return r.key(at, object, ref.Key) })
	}
	remote := func(field string, remote revision.Remote) spec.Value {
		remote = r.withRegion(remote)
		value := read(field, strings.TrimSpace(awsvalue.Describe(remote)+" "+remote.Key), func(r *resolver, at problem.Place) spec.Value { return r.pin(at, remote) })
		value.Remote = cmp.Or(value.Remote, &remote)
		return value
	}
	switch {
	case from.File != "":
		return file("file", from.File)
	case from.SecretFile != "":
		return file("secretFile", from.SecretFile)
	case from.Env != "":
		return read("env", "variable "+from.Env, func(r *resolver, at problem.Place) spec.Value { return r.variable(at, from.Env) })
	case from.Secret != nil:
		return key("secret", from.Secret)
	case from.ConfigMap != nil:
		return key("configMap", from.ConfigMap)
	case from.AWSSecret != nil:
		return remote("awsSecret", revision.Remote{Name: from.AWSSecret.Name, Key: from.AWSSecret.Key, Region: from.AWSSecret.Region})
	case from.AWSParameter != nil:
		return remote("awsParameter", revision.Remote{Parameter: true, Name: from.AWSParameter.Name, Region: from.AWSParameter.Region})
	default:
		return spec.Value{Secret: true}
	}
}

func (r *resolver) file(at problem.Place, written string) spec.Value {
	path := spec.LocalPath(at, written)
	if replay := r.recorder.replay; replay != nil {
		path = replay.Locate(path)
	}
	data, err := document.ReadFile(path)
	if err != nil {
		r.problems.Errorf(at, "%s: %v", path, err)
	}
	return spec.Value{Data: data, Known: err == nil}
}

func (r *resolver) variable(at problem.Place, name string) spec.Value {
	text, isSet := os.LookupEnv(name)
	if !isSet {
		r.problems.Errorf(at, "the variable %s is not set; export it", name)
	}
	return spec.Value{Data: []byte(text), Known: isSet}
}

func (r *resolver) withRegion(remote revision.Remote) revision.Remote {
	if parsed, err := arn.Parse(remote.Name); err == nil {
		remote.Region = cmp.Or(remote.Region, parsed.Region)
	} else if cloud := r.input.Cluster.Spec.Provider.Cloud(); cloud != nil {
		remote.Region = cmp.Or(remote.Region, cloud.Region)
	}
	return remote
}

func (r *resolver) pin(at problem.Place, remote revision.Remote) spec.Value {
	if r.outside != nil && remote.Name != "" {
		var err error
		if remote, err = r.outside.Pin(r.ctx, remote); err != nil {
			r.problems.Errorf(at, "%v", err)
		}
	}
	return spec.Value{Remote: &remote}
}

func (r *resolver) key(at problem.Place, object spec.ObjectKey, key string) spec.Value {
	values, found := r.object(at, object)
	data, hasKey := values[key]
	if found && !hasKey {
		r.problems.Errorf(at.Field("key"), "%s has no key %q; %s", object, key, problem.Suggest(key, slices.Sorted(maps.Keys(values))))
	}
	return spec.Value{Data: data, Known: hasKey}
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
	source.Value = r.recorded(at, key.String(), key.Secret, func(r *resolver) spec.Value { return r.variablesOf(at, key) })
	source.Value.IgnoreChange = source.OnChange == "ignore"
}

func (r *resolver) variablesOf(at problem.Place, key spec.ObjectKey) spec.Value {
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
	return spec.Value{Data: append(data, '\n'), Known: found}
}
