//go:build e2e

package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// TestConformance runs Kubernetes' own tests. Each suite leaves a JUnit report in out/conformance.
func TestConformance(t *testing.T) {
	c := newCluster(t, "conformance", 33)
	c.extend(t, wholePlatform+"  pools: [{name: workers, count: 2}]\n")
	images := conformanceImages(t, c)
	c.apply(t)
	c.slipway(t, "images", "load", "--yes", images)
	for _, suite := range []struct{ name, labels, focus, processes string }{
		{"Serial", "Conformance && Serial", ".", "1"},
		{"Parallel", "Conformance && !Serial", ".", "12"},
		{"NetworkPolicy", "sig-network && !Conformance", "Netpol", "4"},
	} {
		t.Run(suite.name, func(t *testing.T) {
			ginkgo := c.command(filepath.Join(conformanceDir, "ginkgo"), "--no-color", "--silence-skips", "--timeout=90m", "--procs="+suite.processes,
				"--label-filter="+suite.labels, "--focus="+cmp.Or(os.Getenv("FOCUS"), suite.focus), "--output-dir="+conformanceDir, "--junit-report="+suite.name+".xml",
				filepath.Join(conformanceDir, "e2e.test"), "--", "--kubeconfig="+c.path("kubeconfig"), "--kubectl-path="+kubectlBin, "--disable-log-dump")
			ginkgo.Stdout, ginkgo.Stderr = os.Stdout, os.Stderr
			check(t, ginkgo.Run())
		})
	}
}
