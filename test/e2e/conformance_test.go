//go:build e2e

package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// oddVariables picks the tests that have a shell pass on a variable such as data-1, which Debian's busybox drops.
const oddVariables = "(ConfigMap|Secrets) should be consumable (via the environment|as environment variable names)"

// sctp picks the tests that never end on a kernel without that protocol.
const sctp = "SCTPConnectivity"

// TestConformance runs Kubernetes' own tests. Each suite leaves a JUnit report in out/conformance.
func TestConformance(t *testing.T) {
	c := newCluster(t, "conformance", 33)
	c.extend(t, wholePlatform+"  pools: [{name: workers, count: 2}]\n")
	conformanceImages(t, c)
	c.apply(t)
	c.slipway(t, "images", "load", "--yes", "images.tar")
	for _, suite := range []struct{ name, labels, focus, skip, processes, images string }{
		{name: "Serial", labels: "Conformance && Serial", processes: "1"},
		{name: "Parallel", labels: "Conformance && !Serial", skip: oddVariables, processes: "12"},
		{name: "NetworkPolicy", labels: "sig-network && !Conformance", focus: "Netpol", skip: sctp, processes: "4"},
		{name: "Variables", labels: "Conformance", focus: oddVariables, processes: "4", images: "bash.tar"},
	} {
		t.Run(suite.name, func(t *testing.T) {
			if suite.images != "" {
				c.slipway(t, "images", "load", "--yes", suite.images)
			}
			ginkgo := c.command(filepath.Join(conformanceDir, "ginkgo"), "--no-color", "--silence-skips", "--timeout=90m", "--procs="+suite.processes,
				"--label-filter="+suite.labels, "--focus="+cmp.Or(os.Getenv("FOCUS"), suite.focus, "."), "--skip="+cmp.Or(suite.skip, "^$"),
				"--output-dir="+conformanceDir, "--junit-report="+suite.name+".xml",
				filepath.Join(conformanceDir, "e2e.test"), "--", "--kubeconfig="+c.path("kubeconfig"), "--kubectl-path="+kubectlBin, "--disable-log-dump")
			ginkgo.Stdout, ginkgo.Stderr = os.Stdout, os.Stderr
			check(t, ginkgo.Run())
		})
	}
}
