//go:build e2e

package e2e

import (
	"path/filepath"
	"testing"
)

func TestTheExamplesTemplatesPassCfnLint(t *testing.T) {
	c := newCluster(t, "lint", 0)
	for _, example := range must(filepath.Glob(filepath.Join(root, "examples", "*.yaml"))) {
		c.slipway(t, "render", "-f", example, "--out", filepath.Base(example))
	}
	templates := must(filepath.Glob(c.path("*", "cloudformation", "*")))
	equal(t, "there are templates", len(templates) > 0, true)
	c.try("cfn-lint", append([]string{"--regions", "eu-west-1", "--"}, templates...)...).ok(t)
}
