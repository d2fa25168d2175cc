package spec_test

import (
	"fmt"
	"testing"

	"slipway/internal/config/iam"
	"slipway/internal/config/problem/problemtest"
)

const role = "arn:aws:iam::111122223333:role/"

func mappings(entries ...string) string {
	text := "authentication:\n    aws:\n      identityMappings:"
	for _, entry := range entries {
		text += "\n        - {" + entry + "}"
	}
	return text
}

func TestBadSignInSettingsAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"unknown mode", "authentication: {aws: {backendMode: [ConfigMap]}}", `<stdin>:5:26: spec.authentication.aws.backendMode: unknown value "ConfigMap"; did you mean EKSConfigMap?`},
		{"repeated mode", "authentication: {aws: {backendMode: 'CRD, CRD'}}", "<stdin>:5:26: spec.authentication.aws.backendMode: lists CRD twice; keep one"},
		{"malformed ARN", mappings("arn: Admin, username: a"), `<stdin>:8:12: spec.authentication.aws.identityMappings[0].arn: "Admin" is not the ARN of one IAM role or user; write one like arn:aws:iam::111122223333:role/Admin`},
		{"a session", mappings("arn: 'arn:aws:sts::111122223333:assumed-role/A/s1', username: a"), "<stdin>:8:12: spec.authentication.aws.identityMappings[0].arn: names one session, but a mapping holds for the whole role; write arn:aws:iam::111122223333:role/A"},
		{"empty username", mappings("arn: '" + role + "A', username: '', groups: ['system:masters']"), "<stdin>:8:53: spec.authentication.aws.identityMappings[0].username: is required"},
		{"unknown variable", mappings("arn: '" + role + "A', username: '{{Sessionname}}'"), "<stdin>:8:53: spec.authentication.aws.identityMappings[0].username: unknown template variable {{Sessionname}}; did you mean {{SessionName}}?"},
		{"open template", mappings("arn: '" + role + "A', username: a, groups: ['{{AccountID}']"), "<stdin>:8:75: spec.authentication.aws.identityMappings[0].groups[0]: has a template that is not closed; write one like {{SessionName}}"},
		{"backend not listed", mappings("arn: '" + role + "A', username: a, backend: CRD"), `<stdin>:8:66: spec.authentication.aws.identityMappings[0].backend: unknown value "CRD"; the choices are DynamicFile`},
		{"two that become one role", mappings("arn: '"+role+"ci/runner', username: a", "arn: '"+role+"cd/Runner', username: b"), "<stdin>:9:12: spec.authentication.aws.identityMappings[1].arn: signs in as arn:aws:iam::111122223333:role/Runner, as does the mapping at <stdin>:8:11, since a role's path and letter case do not count; keep one"},
	})
}

func TestMappingsAreKeptInTheFirstBackend(t *testing.T) {
	for modes, want := range map[string]string{
		"":                              "DynamicFile:1 ",
		"CRD, EKSConfigMap":             "CRD:1 EKSConfigMap:0 ",
		"[MountedFile,CRD,DynamicFile]": "MountedFile:1 CRD:0 ",
	} {
		got := ""
		for _, backend := range mustLoad(t, mappings("arn: '"+role+"A', username: a")+"\n      backendMode: "+modes).Cluster.Spec.Authentication.AWS.Backends() {
			got += fmt.Sprintf("%s:%d ", backend.Name, len(backend.Mappings))
		}
		problemtest.Equal(t, got, want)
	}
}

func TestSessionsMatchRolesThatWereMappedWithAPath(t *testing.T) {
	signIn := mustLoad(t, mappings("arn: '"+role+"ci/runner', username: 'ci:{{SessionName}}'",
		"arn: '"+role+"aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_Admin_01', username: sso")).Cluster.Spec.Authentication.AWS
	for name, want := range map[string]string{"runner": "ci:s1", "AWSReservedSSO_Admin_01": "sso"} {
		decision, err := iam.Decide("arn:aws:sts::111122223333:assumed-role/"+name+"/s1", signIn.Backends())
		problemtest.ExpectError(t, err, "")
		problemtest.Equal(t, decision.Username, want)
	}
}
