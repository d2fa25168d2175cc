package compile_test

import (
	"encoding/binary"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"slipway/internal/config/compile"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
)

// TestMain fixes the seed; -rapid.seed=0 explores.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func compileText(t *testing.T, text string) (*compile.Desired, error) {
	t.Helper()
	problems := &problem.List{}
	input := spec.Load([]string{"-"}, strings.NewReader(text), problems)
	if input == nil {
		return nil, problems.Err()
	}
	desired := compiletest.Finish(t, input, nil, problems)
	return desired, problems.Err()
}

func asWindowsSavesIt(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"))) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func TestHowASpecIsEncodedNeverChangesItsRevision(t *testing.T) {
	type object = map[string]any
	text := rapid.OneOf(rapid.StringOf(rapid.RuneFrom([]rune("a1 \t\n\r$%\"'\\#:-!&*{é😀"))), rapid.SampledFrom([]string{"1.30", "no", "null", "0644", "~"}))
	rapid.Check(t, func(r *rapid.T) {
		content := text.Draw(r, "content")
		cluster := object{"apiVersion": "slipway/v1", "kind": "Cluster", "metadata": object{"name": "dev"}, "spec": object{"node": object{
			"files":   []object{{"path": "/a", "content": content}},
			"kubelet": object{"maxPods": rapid.IntRange(1, 250).Draw(r, "maxPods")},
			"hooks":   []object{{"name": "a", "script": "x", "env": rapid.MapOf(rapid.StringMatching(`[A-Z]{1,3}`), text).Draw(r, "env")}},
		}}}
		asJSON, _ := json.MarshalIndent(cluster, "", "\t")
		asYAML, _ := yaml.Marshal(cluster)
		ids := map[string]bool{}
		for _, encoded := range []string{string(asJSON), string(asYAML), "\ufeff---\n---\n" + string(asYAML), asWindowsSavesIt(string(asYAML))} {
			desired, err := compileText(t, encoded)
			if err != nil {
				r.Fatalf("%v in %q", err, encoded)
			}
			if file, _ := desired.Pools[0].Revision.File("/a"); string(file.Content) != content {
				r.Fatalf("got %q from %q", file.Content, encoded)
			}
			ids[desired.Pools[0].Revision.ID] = true
		}
		if len(ids) != 1 {
			r.Fatalf("the encodings give %v", ids)
		}
	})
}

// Compiling goes on after a mistake, to list the rest, so it meets any input.
func FuzzASpecCompilesOrSaysWhy(f *testing.F) {
	for _, seed := range []string{busy, signIn("CRD,MountedFile", "a"), "node: {kubelet: {maxPods: !!float NaN}}",
		"kubernetes: {serviceCIDR: x}\n  pools: [~, {taints: [x], node: {files: [{}], units: [{}], mounts: [{}], hooks: [{}], userData: [{}]}}]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, fields string) {
		for _, reads := range []string{"file", "File", "Dir", "manifests", "kustomize", "helm"} {
			if strings.Contains(fields, reads+":") {
				t.Skip("it may name any file of this machine")
			}
		}
		if desired, err := compileText(t, compiletest.Header+fields); err == nil && (desired == nil || desired.Pools[0].Revision.ID == "") {
			t.Error("neither a Revision nor an error")
		}
	})
}
