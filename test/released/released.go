// Package released gives tests what earlier releases stored and printed. Each
// directory of testdata is named after a release's commit, and is never edited.
package released

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

//go:embed testdata
var testdata embed.FS

// Files is a directory with a copy of one release's files, which the test may change.
type Files string

// Path returns where a file lies.
func (f Files) Path(name string) string { return filepath.Join(string(f), name) }

// Read returns a file's content.
func (f Files) Read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(f.Path(name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Each runs a subtest for every release.
func Each(t *testing.T, test func(t *testing.T, files Files)) {
	t.Helper()
	EachWith(t, "commands.txt", test)
}

// EachWith is Each for the releases that have a file. Some release must.
func EachWith(t *testing.T, file string, test func(t *testing.T, files Files)) {
	t.Helper()
	found, err := fs.Glob(testdata, path.Join("testdata", "*", file))
	if err != nil || found == nil {
		t.Fatalf("no release has %s: %v", file, err)
	}
	for _, name := range found {
		release := strings.Split(name, "/")[1]
		t.Run(release, func(t *testing.T) {
			source, err := fs.Sub(testdata, path.Join("testdata", release))
			if err != nil {
				t.Fatal(err)
			}
			dir := t.TempDir()
			if err := os.CopyFS(dir, source); err != nil {
				t.Fatal(err)
			}
			test(t, Files(dir))
		})
	}
}

// KeepsAll demands that opened, as JSON, has every value of stored in the same place. It may have more.
func KeepsAll(t *testing.T, stored []byte, opened any) {
	t.Helper()
	written, err := json.Marshal(opened)
	if err != nil {
		t.Fatal(err)
	}
	for _, loss := range losses("", decode(t, stored), decode(t, written)) {
		t.Error(loss)
	}
}

func decode(t *testing.T, data []byte) any {
	t.Helper()
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

// losses lists the places of before whose values after lacks.
func losses(place string, before, after any) []string {
	var lost []string
	switch before := before.(type) {
	case map[string]any:
		object, _ := after.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(before)) {
			if value, found := object[key]; found {
				lost = append(lost, losses(place+"."+key, before[key], value)...)
			} else {
				lost = append(lost, fmt.Sprintf("%s.%s is gone", place, key))
			}
		}
	case []any:
		list, _ := after.([]any)
		if len(list) != len(before) {
			return []string{fmt.Sprintf("%s had %d items, and has %d", place, len(before), len(list))}
		}
		for i := range before {
			lost = append(lost, losses(fmt.Sprintf("%s[%d]", place, i), before[i], list[i])...)
		}
	default:
		if before != after {
			lost = append(lost, fmt.Sprintf("%s was %v, and is %v", place, before, after))
		}
	}
	return lost
}
