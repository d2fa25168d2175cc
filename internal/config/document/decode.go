package document

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"slipway/internal/config/problem"
)

// Scalar is implemented by types that read themselves from a scalar's text.
type Scalar interface {
	ParseScalar(text string, quoted bool) error
}

// Decode fills the value that target points to. Fields go by their json tags;
// one of type problem.Place is told where its struct stands. Messages never
// quote a value, so they are safe for Secrets.
func (d Document) Decode(target any, problems *problem.List) {
	d.decoder(problems).decode(d.root, reflect.ValueOf(target).Elem(), d.At)
}

type decoder struct {
	problems *problem.List
	files    map[*yaml.Node]string
}

func (d Document) decoder(problems *problem.List) *decoder { return &decoder{problems, d.files} }

// record notes that a key or an item was written where node stands.
func (d *decoder) record(at problem.Place, node *yaml.Node) {
	if file, known := d.files[node]; known {
		at.RecordIn(problem.Position{File: file, Line: node.Line, Column: node.Column})
	} else {
		at.Record(node.Line, node.Column)
	}
}

func (d *decoder) decode(node *yaml.Node, target reflect.Value, at problem.Place) {
	node = follow(node)
	if target.Kind() != reflect.Interface && swallowsText(node) {
		d.problems.Unreadablef(at, swallowedText)
		return
	}
	if isNull(node) {
		return
	}
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	scalar, readsScalar := target.Addr().Interface().(Scalar)
	switch {
	case readsScalar && node.Kind == yaml.ScalarNode:
		if err := scalar.ParseScalar(node.Value, isQuoted(node)); err != nil {
			d.problems.Unreadablef(at, "%v", err)
		}
	case target.Kind() == reflect.Interface:
		d.decodeAny(node, target, at)
	case target.Kind() == reflect.Struct:
		d.decodeStruct(node, target, at)
	case target.Kind() == reflect.Map:
		d.decodeMap(node, target, at)
	case target.Kind() == reflect.Slice:
		d.decodeList(node, target, at)
	case d.expect(node, yaml.ScalarNode, at):
		d.decodeScalar(node.Value, target, at)
	}
}

const swallowedText = "starts with ! or &, which YAML does not take for text; put it in quotes"

var plainTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!merge"}

// swallowsText picks out values such as the password !abc or &abc, which would
// otherwise be read as a tag or an anchor with nothing after it.
func swallowsText(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && (!slices.Contains(plainTags, node.ShortTag()) || (node.Anchor != "" && node.Value == "" && isNull(node)))
}

var kindNames = map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "a mapping"}

func (d *decoder) expect(node *yaml.Node, kind yaml.Kind, at problem.Place) bool {
	if node.Kind != kind {
		d.problems.Unreadablef(at, "must be %s, not %s", kindNames[kind], kindNames[node.Kind])
	}
	return node.Kind == kind
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// ParseBool reads true or false, in any of YAML's words for them.
func ParseBool(text string) (value, ok bool) {
	value, ok = booleans[strings.ToLower(text)]
	return value, ok
}

// decodeScalar takes a string as it was typed, so that 1.30 is not 1.3.
func (d *decoder) decodeScalar(text string, target reflect.Value, at problem.Place) {
	switch target.Kind() {
	case reflect.Bool:
		value, ok := ParseBool(text)
		if !ok {
			d.problems.Unreadablef(at, "must be true or false")
		}
		target.SetBool(value)
	case reflect.Int:
		value, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 32)
		if err != nil {
			d.problems.Unreadablef(at, "must be a whole number")
			return
		}
		target.SetInt(value)
	default:
		target.SetString(text)
	}
}

func (d *decoder) decodeAny(node *yaml.Node, target reflect.Value, at problem.Place) {
	var value any = node.Value
	switch {
	case node.Kind == yaml.MappingNode:
		mapping := map[string]any{}
		d.decodeMap(node, reflect.ValueOf(&mapping).Elem(), at)
		value = mapping
	case node.Kind == yaml.SequenceNode:
		list := []any{}
		d.decodeList(node, reflect.ValueOf(&list).Elem(), at)
		value = list
	case node.ShortTag() == "!!bool":
		value = booleans[strings.ToLower(node.Value)]
	case node.ShortTag() == "!!int":
		if number, err := strconv.ParseInt(node.Value, 0, 64); err == nil {
			value = number
		}
	case node.ShortTag() == "!!float":
		if number, err := strconv.ParseFloat(node.Value, 64); err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) {
			value = number
		}
	}
	target.Set(reflect.ValueOf(value))
}

func (d *decoder) decodeList(node *yaml.Node, target reflect.Value, at problem.Place) {
	if !d.expect(node, yaml.SequenceNode, at) {
		return
	}
	target.Set(reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		d.record(at.Item(i), item)
		if isNull(follow(item)) && target.Index(i).Kind() != reflect.Interface {
			d.problems.Unreadablef(at.Item(i), "is empty; fill it in or remove the dash")
		}
		locate(target.Index(i), at.Item(i))
		d.decode(item, target.Index(i), at.Item(i))
	}
}

func (d *decoder) decodeMap(node *yaml.Node, target reflect.Value, at problem.Place) {
	if !d.expect(node, yaml.MappingNode, at) {
		return
	}
	target.Set(reflect.MakeMap(target.Type()))
	for _, field := range d.fields(node, at) {
		value := reflect.New(target.Type().Elem()).Elem()
		d.decode(field.value, value, at.Field(field.name))
		target.SetMapIndex(reflect.ValueOf(field.name), value)
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, target reflect.Value, at problem.Place) {
	locate(target, at)
	if !d.expect(node, yaml.MappingNode, at) {
		return
	}
	known := Fields(target.Type())
	for _, field := range d.fields(node, at) {
		declared, ok := known[field.name]
		if !ok {
			d.problems.Errorf(at.Field(field.name), "unknown field; %s", problem.Suggest(field.name, slices.Sorted(maps.Keys(known))))
			continue
		}
		value := target.FieldByIndex(declared.Index)
		// "local:" with nothing after it still chooses that provider.
		if isNull(follow(field.value)) && value.Kind() == reflect.Pointer && value.Type().Elem().Kind() == reflect.Struct {
			value.Set(reflect.New(value.Type().Elem()))
			locate(value.Elem(), at.Field(field.name))
		}
		d.decode(field.value, value, at.Field(field.name))
	}
}

// locate tells a struct, and those inside it that may never be written, its place.
func locate(target reflect.Value, at problem.Place) {
	if target.Kind() != reflect.Struct {
		return
	}
	if place := target.FieldByName("At"); place.IsValid() {
		place.Set(reflect.ValueOf(at))
	}
	for name, field := range Fields(target.Type()) {
		locate(target.FieldByIndex(field.Index), at.Field(name))
	}
}

// Fields returns a struct's fields by their json names.
func Fields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	return fields
}
