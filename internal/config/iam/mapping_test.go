package iam_test

import (
	"errors"
	"fmt"
	"testing"

	"slipway/internal/config/iam"
	"slipway/internal/config/problem/problemtest"
)

const (
	account = "arn:aws:iam::111122223333:"
	session = "arn:aws:sts::111122223333:assumed-role/"
)

func TestRolesLoseTheirPathAndUsersKeepIt(t *testing.T) {
	for arn, want := range map[string]string{
		account + "role/ci/runner": account + "role/runner",
		account + "role/aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_Admin_0123": account + "role/AWSReservedSSO_Admin_0123",
		account + "user/staff/ana":                  account + "user/staff/ana",
		account + "root":                            account + "root",
		"arn:aws-cn:iam::111122223333:role/a/Admin": "arn:aws-cn:iam::111122223333:role/Admin",
	} {
		got, err := iam.Normalize(arn)
		problemtest.ExpectError(t, err, "")
		problemtest.Equal(t, got, want)
	}
}

func TestWhatIsNoRoleOrUserIsRefused(t *testing.T) {
	for _, arn := range []string{"Admin", account + "role/", account + "role/*", account + "role/a b", account + "group/ops", "arn:aws:iam::1111:role/a", "arn:aws:s3:::bucket"} {
		_, err := iam.Normalize(arn)
		problemtest.ExpectError(t, err, `"`+arn+`" is not the ARN of one IAM role or user; write one like arn:aws:iam::111122223333:role/Admin`)
	}
}

func TestTheFirstBackendThatKnowsAnIdentityDecides(t *testing.T) {
	backends := []iam.Backend{
		{Name: iam.CRD, Mappings: []iam.Mapping{
			{ARN: account + "role/Admin", Username: "admin:{{SessionName}}", Groups: []string{"{{AccountID}}", "{{SessionNameRaw}}"}}}},
		{Name: iam.EKSConfigMap, Accounts: []string{"444455556666"}, Mappings: []iam.Mapping{
			{ARN: account + "role/Admin", Username: "hidden"}, {ARN: account + "user/staff/ana", Username: "first"}, {ARN: account + "user/staff/ana", Username: "last"}}},
		{Name: iam.DynamicFile, Mappings: []iam.Mapping{{ARN: "arn:aws:iam::444455556666:user/bo", Username: "hidden"}}},
	}
	for identity, want := range map[string]string{
		session + "Admin/ana@example.com":   "{admin:ana-example.com [111122223333 ana@example.com] CRD}",
		session + "ADMIN/s1":                "{admin:s1 [111122223333 s1] CRD}",
		account + "role/ops/Admin":          "{admin:{{SessionName}} [111122223333 {{SessionNameRaw}}] CRD}",
		account + "user/staff/ana":          "{last [] EKSConfigMap}",
		"arn:aws:iam::444455556666:user/bo": "{arn:aws:iam::444455556666:user/bo [] EKSConfigMap}",
	} {
		decision, err := iam.Decide(identity, backends)
		problemtest.ExpectError(t, err, "")
		problemtest.Equal(t, fmt.Sprint(decision), want)
	}
	for _, identity := range []string{account + "user/ana", session + "Admin2/s1", "arn:aws:sts::999999999999:assumed-role/Admin/s1"} {
		if decision, err := iam.Decide(identity, backends); !errors.Is(err, iam.ErrUnmapped) {
			t.Errorf("%s: got %v, %v; want it unmapped", identity, decision, err)
		}
	}
}
