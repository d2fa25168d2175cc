package spec_test

import (
	"fmt"
	"testing"

	"slipway/internal/config/problem/problemtest"
)

func snippet(name, block string) string {
	return "\n---\napiVersion: slipway/v1\nkind: Snippet\nmetadata: {name: " + name + "}\nspec: " + block
}

func TestLaterBlocksWinAndASnippetCountsOnce(t *testing.T) {
	input := mustLoad(t, `node: {snippets: [base], sysctls: {net.b: all, net.c: all}}
  pools: [{name: a, node: {snippets: [extra], sysctls: {net.d: pool}}}]`+
		snippet("base", "{sysctls: {net.a: base, net.b: base}}")+
		snippet("extra", "{snippets: [base], sysctls: {net.c: extra, net.d: extra}}"))
	pools := input.Cluster.Spec.AllPools()
	problemtest.Equal(t, fmt.Sprint(input.NodeOf(pools[1]).Sysctls), "map[net.a:base net.b:all net.c:extra net.d:pool]")
	problemtest.Equal(t, fmt.Sprint(input.NodeOf(pools[0]).Sysctls), "map[net.a:base net.b:all net.c:all]")
}

func TestAPoolsEntryTakesThePlaceOfItsNamesake(t *testing.T) {
	input := mustLoad(t, `node:
    hooks: [{name: first, script: all}, {name: second, script: all}]
    units: [{name: a.service, content: all, dropIns: [{name: 1.conf, content: all}]}]
    packages: [jq, curl]
    kubelet: {evictionHard: {memory.available: 1Gi}}
  pools:
    - name: a
      node:
        hooks: [{name: third, script: pool}, {name: first, script: pool}]
        units: [{name: a.service, dropIns: [{name: 2.conf, content: pool}]}]
        packages: [jq=1.7]
        kubelet: {evictionHard: {nodefs.available: 5%}}`)
	node := input.NodeOf(input.Cluster.Spec.Pools[0])
	var hooks []string
	for _, hook := range node.Hooks {
		hooks = append(hooks, hook.Name+":"+*hook.Script)
	}
	problemtest.Equal(t, fmt.Sprint(hooks), "[first:pool second:all third:pool]")
	problemtest.Equal(t, fmt.Sprintf("%s, %d drop-ins", *node.Units[0].Content, len(node.Units[0].DropIns)), "all, 2 drop-ins")
	problemtest.Equal(t, fmt.Sprint(node.Packages), "[curl jq=1.7]")
	problemtest.Equal(t, fmt.Sprint(node.Kubelet), "map[evictionHard:map[memory.available:1Gi nodefs.available:5%]]")
}

func TestBadSnippetsAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"missing", "node: {snippets: [monitorng]}" + snippet("monitoring", "{}"), `<stdin>:5:21: spec.node.snippets[0]: there is no Snippet "monitorng" in the input; did you mean monitoring?`},
		{"cycle", "node: {snippets: [a]}" + snippet("a", "{snippets: [b]}") + snippet("b", "{snippets: [a]}"), "<stdin>:15:19: spec.snippets[0]: snippets include each other: a -> b -> a; remove one of the links"},
		{"itself", "node: {snippets: [a]}" + snippet("a", "{snippets: [a]}"), "<stdin>:10:19: spec.snippets[0]: snippets include each other: a -> a; remove one of the links"},
		{"twice", snippet("a", "{}") + snippet("a", "{}"), "<stdin>:14:12: metadata.name: duplicate document Snippet a; the first is at <stdin>:9:12"},
	})
}
