//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// notingShell comes first on a node's PATH, so it sees each command of the CLI.
const notingShell = `printf '#!/bin/sh\necho "$*" >>/run/commands\nexec /bin/sh "$@"\n' >/usr/local/bin/sh; chmod +x /usr/local/bin/sh`

func TestPlanPassesOverWorkersThatAreAlike(t *testing.T) {
	c := newCluster(t, "many", 10)
	c.extend(t, "  pools: [{name: workers, count: 4, node: {files: [{path: /etc/greeting, content: hello}]}}]\n")
	c.apply(t)
	c.on(t, "workers-4", notingShell)
	plan := func(args ...string) (text string, askedTheLast bool) {
		c.on(t, "workers-4", ": >/run/commands")
		text = c.slipway(t, append([]string{"plan"}, args...)...)
		return text, strings.Contains(c.on(t, "workers-4", "cat /run/commands"), " observe")
	}
	_, asked := plan()
	equal(t, "a plain plan asked the last worker", asked, true)
	eventually(t, time.Minute, func() error {
		if text, asked := plan("--ask-up-to=3"); asked || !strings.Contains(text, "No changes.") {
			return fmt.Errorf("the last worker was asked: %t\n%s", asked, text)
		}
		return nil
	})
	step(t, "AReviewedPlanHoldsForAll", func(t *testing.T) {
		c.edit(t, "content: hello", "content: welcome")
		text, asked := plan("--ask-up-to=3", "--out", "plan.json")
		equal(t, "the last worker was asked", asked, true)
		contains(t, text, "workers (4 nodes")
		c.slipway(t, "apply", "--yes", "--plan", "plan.json")
		equal(t, "the file", c.on(t, "workers-4", "cat /etc/greeting"), "welcome")
	})
	step(t, "AHandEditShowsAfterTheAgentsNextLook", func(t *testing.T) {
		c.on(t, "workers-4", "echo by hand >/etc/greeting")
		eventually(t, time.Minute, func() error {
			if text, _ := plan("--ask-up-to=3"); !strings.Contains(text, "by hand") {
				return fmt.Errorf("the plan lacks the edit:\n%s", text)
			}
			return nil
		})
	})
}
