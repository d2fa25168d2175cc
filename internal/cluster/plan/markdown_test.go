package plan_test

import (
	"slices"
	"strings"
	"testing"

	"slipway/internal/cluster/plan"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/effect"
	"slipway/internal/sys/diff"
)

func markdown(p *plan.Plan, warnings ...string) string {
	var text strings.Builder
	p.WriteMarkdown(&text, warnings)
	return strings.ReplaceAll(text.String(), "`", "'")
}

func changing(lines ...effect.Effect) *plan.Plan {
	return &plan.Plan{Cluster: "prod", Steps: []plan.Step{{Action: plan.Change, Pool: "web", Nodes: []string{"a"}, Disruption: plan.Restart, Restarts: []string{"a.service"}, Changes: lines}}}
}

func TestMarkdownKeepsAFilesContentInItsBlock(t *testing.T) {
	p := changing(effect.Effect{Op: diff.Tilde, What: "/etc/motd", Diff: []string{"- <b>@all</b>", "+ ```"}}, effect.Effect{Op: diff.Plus, What: "hook a", OneWay: true})
	problemtest.Equal(t, markdown(p, "it printed:\n  ````\n# Merge this"), `### Slipway plan for 'prod'

If you go ahead, 1 node changes in place; none reboots, none is replaced.

The greatest disruption is **restart**. **1 change cannot be undone.**

'''diff
web (1 node)                                  restart a.service
!   /etc/motd
-       <b>@all</b>
+       '''
+   hook a                                    one-way
'''

Warnings:

'''''text
it printed:
  ''''
# Merge this
'''''
`)
}

func TestMarkdownFitsIntoAComment(t *testing.T) {
	text := markdown(changing(slices.Repeat([]effect.Effect{{Op: diff.Plus, What: strings.Repeat("x", 95)}}, 1000)...), strings.Repeat("warning\n", 10_000))
	if len(text) > 65_536 || strings.Count(text, "'''") != 4 || !strings.Contains(text, "\n'''\n\nAnd 461 lines more; 'slipway plan' prints all.\n") {
		t.Errorf("it has %d bytes, and ends in %q", len(text), text[len(text)-100:])
	}
}
