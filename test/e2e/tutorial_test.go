//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// lesson is a block of commands, and the block of output after it if there is one.
var lesson = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")

func TestTheTutorial(t *testing.T) {
	c := newCluster(t, "dev", 38)
	c.env = append(c.env, "XDG_CACHE_HOME="+c.path("cache"), "PATH="+strings.Join([]string{filepath.Dir(slipwayBin), filepath.Dir(kubectlBin), os.Getenv("PATH")}, ":"))
	lessons := lesson.FindAllStringSubmatch(string(must(os.ReadFile(filepath.Join(root, "docs", "tutorial.md")))), -1)
	for i, each := range lessons {
		commands, shown := each[1], each[2]
		r := c.try("bash", "-ec", "exec 2>&1\n"+commands)
		t.Logf("%s\n%s", commands, r.stdout)
		equal(t, "whether it fails", r.status != 0, strings.Contains(shown, " reverted "))
		for line := range strings.Lines(shown) {
			// Dots stand for anything, and columns may have any width.
			pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")), `\.\.\.`, ".*")
			if !regexp.MustCompile(`(?m)^ *` + strings.ReplaceAll(pattern, " ", " *") + `$`).MatchString(r.stdout) {
				t.Errorf("the tutorial shows %q", line)
			}
		}
		if i == 0 { // A test's cluster has no route out.
			c.edit(t, "local: {}", "local: {isolated: true, subnet: 10.214.38.0/24}")
		}
	}
	contains(t, lessons[len(lessons)-1][1], "slipway delete")
	lacks(t, c.engine(t, "ps", "--all"), c.node("workers-1"))
}
