package compile_test

import "testing"

func TestLocalNodesLeaveTheHostsKernelAlone(t *testing.T) {
	const (
		fields  = "node: {sysctls: {vm.swappiness: 1, net.core.somaxconn: 9}}\n  pools: [{name: a, node: {sysctls: {vm.swappiness: 2}}}]"
		skipped = "would change this machine's kernel, so local nodes leave it alone"
	)
	expectReports(t, []report{{"each place is named", fields, "warning: c.yaml:5:20: spec.node.sysctls.vm.swappiness: " + skipped +
		"\nwarning: c.yaml:6:38: spec.pools[0].node.sysctls.vm.swappiness: " + skipped}})
	set := controlPlane(t, fields).Sysctls
	expect(t, []string{set["vm.swappiness"], set["net.core.somaxconn"]}, []string{"", "9"})
}
