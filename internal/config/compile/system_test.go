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

func TestAProxyLoginIsASecretFile(t *testing.T) {
	const fields = "node: {proxy: {https: 'http://proxy:3128', credentials: {env: LOGIN}}}"
	t.Setenv("LOGIN", "me@corp:p w'\"%\r\n")
	r := controlPlane(t, fields)
	const address = "http://me%40corp:p%20w%27%22%25@proxy:3128"
	file := fileAt(t, r, "/etc/slipway/proxy.env")
	expect(t, string(file.Content), "https_proxy="+address+"\nHTTPS_PROXY="+address+"\n")
	expect(t, file.Secret, true)
	expect(t, r.Env["https_proxy"], "http://proxy:3128")
	t.Setenv("LOGIN", "token")
	expectReports(t, []report{{"no pair", fields, "c.yaml:5:46: spec.node.proxy.credentials: variable LOGIN is not USER:PASSWORD on one line"}})
}
