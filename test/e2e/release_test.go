//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"slipway/internal/node/versions"
)

// releases are those whose clusters are taken over.
var releases = []release{{version: "0.1", commit: "0beec4b"}, {version: "0.2", commit: "de71940"}}

// release is an earlier Slipway, built from this repository's history.
type release struct{ version, commit, dir, program, bundle string }

// fromEachRelease runs a scenario once for every release.
func fromEachRelease(t *testing.T, scenario func(*testing.T, release)) {
	for _, r := range releases {
		t.Run(r.version, func(t *testing.T) { scenario(t, r.build(t)) })
	}
}

// build keeps the program and its bundle under out/, as they never change.
func (r release) build(t *testing.T) release {
	t.Helper()
	dir := filepath.Join(root, "out", "released", r.commit)
	r.dir, r.program, r.bundle = dir, filepath.Join(dir, "slipway"), filepath.Join(dir, "bundle")
	build := exec.Command("bash", "-euo", "pipefail", "-c", `
		test ! -e "$0/built" || exit 0
		rm -rf "$0" && mkdir -p "$0/source"
		git archive "$1" | tar -x -C "$0/source"
		go -C "$0/source" build -buildvcs=false -ldflags '-s -w' -o ../slipway ./cmd/slipway
		"$0/slipway" bundle create --from-binaries out/binaries/1.34 --out "$0/bundle"
		touch "$0/built"`, dir, r.commit)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s, which needs the repository's history: %v\n%s", r.commit, err, output)
	}
	return r
}

// run gives the release a command for a cluster, and returns its output.
func (r release) run(t *testing.T, c *cluster, args ...string) string {
	t.Helper()
	return c.try(r.program, args...).ok(t)
}

// record keeps something that the release made, as a fixture for test/released.
func (r release) record(t *testing.T, name, content string) {
	t.Helper()
	file := filepath.Join(r.dir, "fixtures", name)
	check(t, os.MkdirAll(filepath.Dir(file), 0o755))
	check(t, os.WriteFile(file, []byte(content), 0o644))
}

// recordOutput keeps what a command prints.
func (r release) recordOutput(t *testing.T, c *cluster, name string, args ...string) {
	t.Helper()
	r.record(t, name, r.run(t, c, args...)+"\n")
}

// recordInterface keeps the release's examples, and its commands with their flags.
func (r release) recordInterface(t *testing.T, c *cluster) {
	t.Helper()
	examples := filepath.Join(r.dir, "fixtures", "examples")
	check(t, os.RemoveAll(examples))
	check(t, os.CopyFS(examples, os.DirFS(filepath.Join(r.dir, "source", "examples"))))
	// Completion leaves hidden commands out.
	r.record(t, "commands.txt", r.commandLines(t, c))
}

var flagInHelp = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)

// commandLines has a line for a command and for each below it: its words, and then its flags.
func (r release) commandLines(t *testing.T, c *cluster, words ...string) string {
	t.Helper()
	line := slices.Concat([]string{"slipway"}, words)
	for _, flag := range flagInHelp.FindAllStringSubmatch(r.run(t, c, slices.Concat(words, []string{"--help"})...), -1) {
		line = append(line, strings.TrimSpace(flag[1]+" "+flag[2]))
	}
	lines := strings.Join(line, " ") + "\n"
	offers, _, _ := strings.Cut(r.run(t, c, slices.Concat([]string{"__completeNoDesc"}, words, []string{""})...), ":")
	for child := range strings.FieldsSeq(offers) {
		if child != "help" && child != "completion" && !strings.HasPrefix(child, "-") {
			lines += r.commandLines(t, c, slices.Concat(words, []string{child})...)
		}
	}
	return lines
}

// addEtcdOf gives a bundle the image of etcd that a release pinned, which is older than today's.
func addEtcdOf(t *testing.T, r release, bundle string) {
	t.Helper()
	read := func(dir string) (index map[string]any, files []any) {
		check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "bundle.json"))), &index))
		return index, index["files"].([]any)
	}
	_, theirs := read(r.bundle)
	etcd := theirs[slices.IndexFunc(theirs, func(file any) bool { return versions.IsEtcdImage(fmt.Sprint(file.(map[string]any)["name"])) })]
	path := fmt.Sprint(etcd.(map[string]any)["path"])
	check(t, os.Link(filepath.Join(r.bundle, path), filepath.Join(bundle, path)))
	index, ours := read(bundle)
	index["files"] = append(ours, etcd)
	check(t, os.WriteFile(filepath.Join(bundle, "bundle.json"), must(json.Marshal(index)), 0o644))
}
