package iam_test

import (
	"slices"
	"testing"

	"slipway/internal/config/iam"
)

// An ARN that is accepted signs in through the mapping that is made of it.
func FuzzNormalize(f *testing.F) {
	for _, seed := range []string{"role/ops/Admin", "user/team/ana", "root", "assumed-role/Admin/ana", "federated-user/ana"} {
		f.Add("arn:aws:iam::111122223333:" + seed)
		f.Add("arn:aws-cn:sts::111122223333:" + seed)
	}
	f.Fuzz(func(t *testing.T, arn string) {
		normal, err := iam.Normalize(arn)
		if err != nil {
			return
		}
		if again, err := iam.Normalize(normal); again != normal {
			t.Fatalf("%s became %s, and then %s, %v", arn, normal, again, err)
		}
		if decision, err := iam.Decide(arn, []iam.Backend{{Mappings: []iam.Mapping{{ARN: normal, Username: "a"}}}}); decision.Username != "a" {
			t.Fatalf("%s does not match %s: %v", arn, normal, err)
		}
	})
}

// Merging into an aws-auth that can be read adds our mapping, and keeps those of others.
func FuzzAWSAuth(f *testing.F) {
	f.Add("- rolearn: arn:aws:iam::111122223333:role/Nodes\n  username: node\n  groups: [a, b]\n  extra: 1\n")
	f.Add(`[{"roleARN": "x", "groups": ["a"]}, null]`)
	f.Add("- groups:\n  - a\n   - b\n")
	f.Fuzz(func(t *testing.T, roles string) {
		data, ours := map[string]string{"mapRoles": roles}, iam.Mapping{ARN: "arn:aws:iam::999988887777:role/Ours", Username: "ours"}
		before, err := iam.ParseAWSAuth(data)
		if err != nil {
			return
		}
		merged, err := iam.MergeAWSAuth(data, nil, []iam.Mapping{ours})
		if err != nil {
			t.Fatal(err)
		}
		after, _ := iam.ParseAWSAuth(merged)
		for _, want := range append(before.Mappings, ours) {
			if !slices.ContainsFunc(after.Mappings, func(m iam.Mapping) bool {
				return m.ARN == want.ARN && m.Username == want.Username && slices.Equal(m.Groups, want.Groups)
			}) {
				t.Fatalf("%q is not in %q", want, merged)
			}
		}
	})
}
