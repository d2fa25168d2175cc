package compile_test

import (
	"testing"

	"slipway/internal/config/builtin"
	"slipway/internal/config/compile"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/iam"
)

func signIn(mode, username string) string {
	return "authentication: {aws: {backendMode: '" + mode + "', identityMappings: [{arn: 'arn:aws:iam::111122223333:role/ci/runner', username: " + username + "}]}}"
}

func TestEachBackendAloneGetsWhatItNeedsAndNoMore(t *testing.T) {
	for mode, want := range map[string]struct {
		served string
		kinds  []string
	}{
		"DynamicFile":  {"DynamicFile", nil},
		"MountedFile":  {"DynamicFile", nil},
		"EKSConfigMap": {"EKSConfigMap", []string{"Role", "RoleBinding"}},
		"CRD":          {"CRD", []string{"CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "IAMIdentityMapping"}},
	} {
		t.Run(mode, func(t *testing.T) {
			desired := compiletest.Compile(t, signIn(mode, "ci"))
			var kinds []string
			for _, manifest := range desired.Addons {
				if manifest.Addon == builtin.SignIn {
					kinds = append(kinds, manifest.Object.GetKind())
				}
			}
			expect(t, kinds, want.kinds)
			var config struct {
				Server struct{ BackendMode []string }
			}
			decodeFile(t, desired.Pools[0].Revision, "/etc/slipway/aws-iam-authenticator/config.yaml", &config)
			expect(t, config.Server.BackendMode, []string{want.served})
			_, hasFile := desired.Pools[0].Revision.File(compile.MappingFile)
			expect(t, hasFile, iam.IsFile(mode))
		})
	}
}

func TestTheWebhookAndTheMappingsAreOnDiskBeforehand(t *testing.T) {
	r := controlPlane(t, signIn("DynamicFile", "ci"))
	expect(t, fileAt(t, r, apiServerOf(t, r).flag("authentication-token-webhook-config-file")[0]).Mode, 0o400)
	backend, _ := iam.ParseFile(fileAt(t, r, compile.MappingFile).Content)
	expect(t, backend.Mappings, []iam.Mapping{{ARN: "arn:aws:iam::111122223333:role/runner", Username: "ci"}})
}

func TestSignInChangesNeverRestartTheAPIServer(t *testing.T) {
	for _, c := range []struct{ old, next, want string }{
		{signIn("DynamicFile", "a"), signIn("DynamicFile", "b"), "1 files, 0 hooks, restart [], reboot false"},
		{signIn("MountedFile", "a"), signIn("MountedFile", "b"), "1 files, 0 hooks, restart [], reboot false"},
		{signIn("CRD", "a"), signIn("CRD", "b"), "nothing"},
		{signIn("EKSConfigMap", "a"), signIn("EKSConfigMap", "b"), "nothing"},
		{signIn("DynamicFile", "a"), signIn("CRD", "a"), "2 files, 0 hooks, restart [aws-iam-authenticator], reboot false"},
	} {
		expect(t, work(controlPlane(t, c.old), controlPlane(t, c.next)), c.want)
	}
}

func TestASecondTokenWebhookIsRefused(t *testing.T) {
	expectReports(t, []report{
		{"by a file", apiServer("files: [{name: a, flag: authentication-token-webhook-config-file, content: x}]") + "  authentication: {aws: }", "c.yaml:6:35: spec.controlPlane.apiServer.files[0].flag: the API server takes one token webhook, and authentication.aws is one; keep one"},
	})
}
