package spec_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"slipway/internal/config/problem"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/spec"
)

// merged loads the files of a txtar archive in their order.
func merged(t *testing.T, archive string) (*spec.Input, *problem.List) {
	t.Helper()
	t.Chdir(t.TempDir())
	var names []string
	for _, file := range txtar.Parse([]byte(archive)).Files {
		names = append(names, file.Name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file.Name), 0o755), os.WriteFile(file.Name, file.Data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	problems := &problem.List{}
	return spec.Load(names, nil, problems), problems
}

const (
	baseHeader    = "-- base.yaml --\napiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: base}\nspec:\n"
	overlayHeader = "\n-- prod/overlay.yaml --\napiVersion: slipway/v1\nkind: Overlay\nmetadata: {name: prod}\nspec:\n"
)

func printed(t *testing.T, input *spec.Input) string {
	t.Helper()
	text, err := input.Print()
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAnOverlayIsMerged(t *testing.T) {
	for _, c := range []struct{ name, base, overlay, want string }{
		{"mappings by key", "kubernetes: {version: 1.34, cni: default}", "kubernetes: {version: 1.33}", "kubernetes: {version: 1.33, cni: default}"},
		{"lists by name", "pools: [{name: a, count: 1, taints: [a:NoSchedule]}, {name: b}]", "pools: [{name: c}, {name: a, count: 2}]",
			"pools: [{name: a, count: 2, taints: [a:NoSchedule]}, {name: b}, {name: c}]"},
		{"lists by path", "node: {files: [{path: /a, content: a, mode: 0600}]}", "node: {files: [{path: /a, content: null, from: {env: A}}]}",
			"node: {files: [{path: /a, mode: 0600, from: {env: A}}]}"},
		{"lists by address", "node: {hosts: [{ip: 10.0.0.1, hostnames: [a]}]}", "node: {hosts: [{ip: 10.0.0.2, hostnames: [b]}]}",
			"node: {hosts: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.2, hostnames: [b]}]}"},
		{"other lists are replaced", "node: {packages: [jq, git]}", "node: {packages: [curl]}", "node: {packages: [curl]}"},
		{"an empty list clears", "pools: [{name: a}]", "pools: []", "pools: []"},
		{"null removes", "backup: {every: 1h}\n  monitoring: true", "backup: null", "monitoring: true"},
		{"null removes an item", "pools: [{name: a}, {name: b}, {name: c}]", "pools: {a: null, c: {count: 0}}", "pools: [{name: b}, {name: c, count: 0}]"},
		{"an alias is a copy", "pools: [{name: a, labels: &l {x: y}}, {name: b, labels: *l}]", "pools: [{name: a, labels: {x: z}}]",
			"pools: [{name: a, labels: {x: z}}, {name: b, labels: {x: y}}]"},
		{"merge keys", "pools: [&a {name: a, count: 2}, {<<: *a, name: b}]", "pools: [{name: b, count: 3}]", "pools: [{name: a, count: 2}, {name: b, count: 3}]"},
		{"a switch", "platform: {storage: {default: false}}", "platform: {storage: false}", "platform: {storage: false}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, problems := merged(t, baseHeader+"  "+c.base+overlayHeader+"  "+c.overlay)
			problemtest.Expect(t, problems, "")
			want, _ := merged(t, strings.Replace(baseHeader, "name: base", "name: prod", 1)+"  "+c.want)
			problemtest.Equal(t, printed(t, got), printed(t, want))
		})
	}
}

func TestAnErrorPointsToTheFileThatSetTheValue(t *testing.T) {
	const bare = "has no value; write null to remove what it has before this Overlay, or take the line out"
	for _, c := range []struct{ name, base, overlay, want string }{
		{"both files", "pools: [{name: a, count: -1}, {name: b}]", "pools: [{name: b, cuont: 2}]", `base.yaml:5:21: spec.pools[0].count: cannot be negative
prod/overlay.yaml:5:21: spec.pools[1].cuont: unknown field; did you mean count?`},
		{"a value that is overridden", "pools: [{name: a, count: x}]", "pools: [{name: a, count: y}]", "prod/overlay.yaml:5:21: spec.pools[0].count: must be a whole number"},
		{"two sources", "node: {files: [{path: /a, content: a}]}", "node: {files: [{path: /a, from: {env: A}}]}",
			"prod/overlay.yaml:5:18: spec.node.files[0]: has content and from; keep one, by setting the other to null in the Overlay"},
		{"no such item", "pools: [{name: workers}]", "pools: {worker: null}", "prod/overlay.yaml:5:11: spec.pools.worker: no item has this name; did you mean workers?"},
		{"nothing to remove", "deletionProtection: true", "deletionProtecton: null",
			"warning: prod/overlay.yaml:5:3: spec.deletionProtecton: is null, but nothing before this Overlay sets it; for an empty mapping, write {}"},
		{"a bare key", "pools: [{name: a}]", "pools:\n    # - {name: a, count: 2}", "prod/overlay.yaml:5:3: spec.pools: " + bare},
		{"a bare spec", "pools: [{name: a}]", "# monitoring: true", "prod/overlay.yaml:4:1: spec: " + bare},
		{"a bare item", "pools: [{name: a}]", "pools: {a: }", "prod/overlay.yaml:5:11: spec.pools.a: " + bare},
		{"a bare key over nothing", "pools: []", "backup:", "prod/overlay.yaml:5:3: spec.backup: " + bare},
		{"a key twice", "pools: []", "monitoring: true\n  monitoring: false", "prod/overlay.yaml:6:3: spec.monitoring: duplicate key; it is already set at line 5"},
		{"an item twice", "pools: [{name: a}]", "pools: [{name: b}, {name: b}]", "prod/overlay.yaml:5:23: spec.pools[1].name: duplicate pool b; the first is at prod/overlay.yaml:5:12"},
		{"an anchor is no null", "state: a", "state: &secret", "prod/overlay.yaml:5:3: spec.state: starts with ! or &, which YAML does not take for text; put it in quotes"},
		{"a port that is taken", "monitoring: true", "monitoring: {port: 10250}", "prod/overlay.yaml:5:16: spec.monitoring.port: 10250 is a port of Kubernetes or of Slipway; choose another"},
		{"two environments", "pools: []", "pools: []\n---\n{apiVersion: slipway/v1, kind: Overlay, metadata: {name: staging}}",
			"warning: prod/overlay.yaml:7:52: metadata.name: is merged over the Overlay for prod at prod/overlay.yaml:3:12; if they are two clusters, give one of them"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, problems := merged(t, baseHeader+"  "+c.base+overlayHeader+"  "+c.overlay)
			problemtest.Expect(t, problems, c.want)
		})
	}
}

func TestAnOverlayNeedsACluster(t *testing.T) {
	_, problems := merged(t, overlayHeader)
	problemtest.Expect(t, problems, "prod/overlay.yaml:1:1: there is no Cluster to merge this Overlay over; give its file too, as in -f base.yaml -f prod.yaml")
}

func TestEachPathStartsAtItsOwnFile(t *testing.T) {
	input, problems := merged(t, strings.Replace(baseHeader, "base.yaml", "common/base.yaml", 1)+`
  state: state
  provider: {ssh: {identityFile: key, knownHostsFile: ~/hosts}}
  controlPlane: {hosts: [10.0.0.1]}
  node: {unitsDir: units, snippets: [used], files: [{path: /a, from: {file: a}}, {path: /b, from: {file: b}}]}
  addons: [{name: a, helm: {chart: a}}, {name: b, helm: {chart: b, repo: https://charts.test, version: 1.0.0}}, {name: c, kustomize: /c}]
---
{apiVersion: slipway/v1, kind: Snippet, metadata: {name: used}, spec: {hooks: [{name: a, from: {secretFile: hook}}]}}
---
{apiVersion: slipway/v1, kind: Snippet, metadata: {name: unused}}
---
{apiVersion: v1, kind: Secret, metadata: {name: hidden}}`+overlayHeader+`
  provider: {ssh: {user: ops}}
  artifacts: {bundle: bundle}
  node: {files: [{path: /a, from: {onChange: ignore}}, {path: /b, from: {file: b}}]}
  addons: [{name: a, helm: {namespace: a}}, {name: d, manifests: [d]}]`)
	problemtest.Expect(t, problems, "")
	text := printed(t, input)
	for _, want := range []string{"state: common/state", "identityFile: common/key", "knownHostsFile: ~/hosts", "unitsDir: common/units", "file: common/a", "file: prod/b",
		"chart: common/a", "chart: b", "kustomize: /c", "- prod/d", "bundle: prod/bundle", "secretFile: common/hook"} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
	if strings.Contains(text, "unused") || strings.Contains(text, "hidden") {
		t.Errorf("it has what the cluster does not use, or a Secret:\n%s", text)
	}
}

// What is printed, from the input or from the state, is read back as the same spec.
func TestAPrintedSpecMeansTheSame(t *testing.T) {
	examples, _ := filepath.Glob("../../../examples/*.yaml")
	if len(examples) == 0 {
		t.Fatal("no example was found")
	}
	texts := []string{strings.TrimPrefix(baseHeader, "-- base.yaml --\n") + `
  kubernetes: {version: 1.34, certificateLifetime: 36h}
  controlPlane: {apiServer: {args: {v: 2, profiling: no, audit-log-maxage: "010"}}}
  node:
    kubelet: {maxPods: 50, failSwapOn: false, providerID: "true"}
    files:
      - {path: /a, mode: 0600, content: "  indented\n\ttab \r\nlast"}
      - {path: /b, mode: "0755", content: "a\n\n"}
      - {path: /c, mode: 0o400, content: ""}
      - {path: /d, content: "null"}
      - {path: /e, content: "<<"}`}
	for _, example := range examples {
		text, err := os.ReadFile(example)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, string(text))
	}
	load := func(text string, problems *problem.List) (*spec.Input, string) {
		input := spec.Load([]string{"-"}, strings.NewReader(text), problems)
		stored, _ := json.Marshal(input.Cluster)
		return input, string(stored)
	}
	for _, text := range texts {
		problems := &problem.List{}
		input, want := load(text, problems)
		_, got := load(printed(t, input), problems)
		if err := problems.Err(); err != nil {
			t.Fatal(err)
		}
		problemtest.Equal(t, got, want)
		stored, err := spec.PrintStored(input.Cluster.Metadata.Name, &input.Cluster.Spec)
		if err != nil {
			t.Fatal(err)
		}
		// A stored spec comes without the Snippets that it names, so its problems are not counted.
		_, got = load(string(stored), &problem.List{})
		problemtest.Equal(t, got, want)
	}
}
