package spec_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"slipway/internal/config/problem"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/spec"
)

func TestTheLeastSpecIsOneLocalNode(t *testing.T) {
	input, problems := load("apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: dev}\n")
	problemtest.Expect(t, problems, "")
	s := input.Cluster.Spec
	pools := s.AllPools()
	problemtest.Equal(t, fmt.Sprintln(s.Provider.Name(), len(pools), pools[0].Name, pools[0].Size(), s.Kubernetes.PodCIDR, s.Kubernetes.ServiceCIDR),
		"local 1 control-plane 1 10.244.0.0/16 10.96.0.0/12\n")
}

func TestEveryProblemIsListedAtOnce(t *testing.T) {
	_, problems := load(header + `kubernetes: {version: 1.30}
  pools:
    - name: workers
      count: two
      node:
        hoks: []
    - name: workers
      count: 1
      count: 2
`)
	problemtest.Expect(t, problems, `<stdin>:5:16: spec.kubernetes.version: version 1.30 is not supported; use 1.33 to 1.37
<stdin>:8:7: spec.pools[0].count: must be a whole number
<stdin>:10:9: spec.pools[0].node.hoks: unknown field; did you mean hooks?
<stdin>:11:7: spec.pools[1].name: duplicate pool workers; the first is at <stdin>:7:7
<stdin>:13:7: spec.pools[1].count: duplicate key; it is already set at line 12`)
}

func TestDocumentsThatAreNotSlipwaysAreNamed(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"nothing", "# empty\n", "<stdin>: there is no Cluster document; slipway init writes one"},
		{"no kind", "hello", "<stdin>:1:1: kind: is required; a document is a Cluster, an Overlay, a Snippet, a Secret or a ConfigMap"},
		{"unknown kind", "kind: cluster", `<stdin>:1:1: kind: unknown kind "cluster"; did you mean Cluster?`},
		{"another tool's", "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nspec: {channel: stable}", "<stdin>:1:1: apiVersion: must be slipway/v1 for a Cluster"},
		{"two clusters", header + "\n---\n" + header, "<stdin>:7:1: a second Cluster; the first is at <stdin>:1:1, and one run takes one"},
		{"bad name", strings.Replace(header, "dev", "My_Dev", 1), `<stdin>:3:12: metadata.name: "My_Dev" is not a valid name; use at most 30 lower-case letters, digits and inner dashes`},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, problems := load(c.text)
			problemtest.Expect(t, problems, c.want)
		})
	}
}

func TestADirectoryIsReadWithEachFileOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.CopyFS("specs", fstest.MapFS{
		"cluster.yaml": {Data: []byte(header + "node: {snippets: [base]}")},
		"base.json":    {Data: []byte(`{"apiVersion": "slipway/v1", "kind": "Snippet", "metadata": {"name": "base"}}`)},
		".hidden.yaml": {Data: []byte("{")},
		"README.md":    {Data: []byte("{")},
	}); err != nil {
		t.Fatal(err)
	}
	var problems problem.List
	input := spec.Load([]string{"specs", "./specs/cluster.yaml", "missing.yaml"}, nil, &problems)
	problemtest.Expect(t, &problems, "missing.yaml: no such file or directory")
	problemtest.Equal(t, spec.LocalPath(input.Cluster.At, "units"), "specs/units")
}
