//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"slipway/internal/config/importer/draft"
	"slipway/internal/node/versions"
)

func TestImportKnowsTheOldestKubernetes(t *testing.T) {
	run := func(program string, args ...string) string {
		out, err := exec.CommandContext(t.Context(), filepath.Join(root, "out", "binaries", fmt.Sprint("1.", versions.OldestMinor), program), args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
		return string(out)
	}
	listed := func(pattern, help string) (names []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(help, -1) {
			names = append(names, match[1])
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
	gates := draft.OldestTakes("feature-gates")
	for _, program := range []string{versions.APIServer, versions.ControllerManager, versions.Scheduler} {
		help := run(program, "--help")
		equal(t, program+"'s flags", strings.Join(slices.Sorted(slices.Values(draft.OldestTakes(program))), " "), strings.Join(listed(`(?m)^ {2,6}(?:-\w, )?--([\w-]+)`, help), " "))
		for _, gate := range listed(`kube:(\w+)=true\|false`, help) {
			if !slices.Contains(gates, gate) {
				t.Errorf("%s has the gate %s", program, gate)
			}
		}
	}
	// It exits on a gate that it lacks, or that is locked to the other value.
	for _, value := range []string{"=true", "=false"} {
		run(versions.Scheduler, "--version", "--feature-gates="+strings.Join(gates, value+",")+value)
	}
}
