// Package compiletest compiles specs that tests write in place.
package compiletest

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"slipway/internal/config/compile"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/versions"
)

// Header takes lines 1 to 4 of c.yaml, so what a test adds starts at line 5.
const Header = "apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: dev}\nspec:\n  "

// Load moves into a new directory and loads c.yaml there. The text is the
// fields of a Cluster's spec, and then any other files, as a txtar archive.
func Load(t *testing.T, text string) (*spec.Input, *problem.List) {
	t.Helper()
	archive := txtar.Parse([]byte(Header + text))
	files := fstest.MapFS{"c.yaml": {Data: archive.Comment}}
	for _, file := range archive.Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data}
	}
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", files); err != nil {
		t.Fatal(err)
	}
	problems := &problem.List{}
	input := spec.Load([]string{"c.yaml"}, nil, problems)
	if input == nil {
		t.Fatal(problems.Err())
	}
	return input, problems
}

// Resolve resolves a loaded input, and returns what read it. outside may be nil.
func Resolve(t *testing.T, input *spec.Input, outside resolve.Outside, problems *problem.List) resolve.Reader {
	t.Helper()
	reader := resolve.Reader{Input: input, Outside: outside, Recorder: resolve.NewRecorder(input, "test", nil)}
	reader.Resolve(t.Context(), problems)
	return reader
}

// Finish resolves and compiles a loaded input. outside may be nil.
func Finish(t *testing.T, input *spec.Input, outside resolve.Outside, problems *problem.List) *compile.Desired {
	t.Helper()
	reader := Resolve(t, input, outside, problems)
	version := versions.Choose(input.Cluster.Spec.Kubernetes.Wanted(), versions.Kubernetes{Minor: 34, Patch: 3})
	addons := reader.ReadAddons(t.Context(), input.Cluster.Spec.Addons, resolve.Helm{Kubernetes: version}, problems)
	return compile.Compile(compile.Inputs{Spec: input, Addons: addons, Kubernetes: version, DigestKey: "test"}, problems)
}

// Compile compiles the text that Load takes, and fails the test on any error.
func Compile(t *testing.T, text string) *compile.Desired {
	t.Helper()
	input, problems := Load(t, text)
	desired := Finish(t, input, nil, problems)
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	return desired
}
