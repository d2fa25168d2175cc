package compile_test

import "testing"

func TestAVolumeThatLooksLikeAFileNeedsAType(t *testing.T) {
	warning := func(path, rest string) string {
		return "warning: c.yaml:6:33: spec.controlPlane.apiServer.extraVolumes[0].hostPath: " + path +
			" is made as a directory if it is missing, but " + rest
	}
	const advice = "; set type: File and write it under files or in a beforeJoin hook, or set type: DirectoryOrCreate"
	volume := func(fields string) string { return apiServer("extraVolumes: [{hostPath: " + fields + "}]") }
	hook := func(script string) string { return "    node: {hooks: [{name: gen, script: '" + script + "'}]}" }
	expectReports(t, []report{
		{"extension", volume("/srv/a.kubeconfig"), warning("/srv/a.kubeconfig", "its name is that of a file"+advice)},
		{"flag", apiServer("extraVolumes: [{hostPath: /srv/a, mountPath: /b}], args: {audit-policy-file: /b}"),
			warning("/srv/a", "the flag audit-policy-file names it as a file"+advice)},
		{"hook", volume("/srv/a") + hook("echo x >/srv/a"), warning("/srv/a", "the hook gen seems to use it as a file"+advice)},
		{"socket", volume("/run/kms.sock"), warning("/run/kms.sock", "its name is that of a socket; mount its directory instead, or set type: Socket")},
		{"with a type", volume("/srv/a.yaml, type: DirectoryOrCreate"), ""},
		{"declared file", volume("/srv/a.yaml") + "    node: {files: [{path: /srv/a.yaml, content: x}]}", ""},
		{"file inside", volume("/srv/a.conf") + "    node: {files: [{path: /srv/a.conf/b, content: x}]}", ""},
		{"dotted directory", volume("/srv/conf.d"), ""},
		{"hook makes the directory", volume("/srv/a") + hook("mkdir -p /srv/a"), ""},
		{"hook writes inside", volume("/srv/a") + hook("cp b /srv/a; touch /srv/a/c"), ""},
		{"hook names another path", volume("/srv/a") + hook("touch /srv/ab"), ""},
	})
}
