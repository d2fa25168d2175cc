package iam_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/config/iam"
	"slipway/internal/config/problem/problemtest"
)

var (
	roleA = iam.Mapping{ARN: account + "role/A", Username: "a:{{SessionName}}", Groups: []string{"ops"}}
	roleB = iam.Mapping{ARN: account + "role/B", Username: "b"}
	ana   = iam.Mapping{ARN: account + "user/ana", Username: "ana"}
)

const (
	theirRole = "- rolearn: " + account + "role/nodes\n  userid: AROA1\n  username: system:node:{{EC2PrivateDNSName}}\n"
	theirUser = "# Ask Ana first.\n- {userarn: '" + account + "user/ana', username: ana}\n"
)

func TestTheMappingFileReadsBack(t *testing.T) {
	backend, err := iam.ParseFile(iam.FormatFile([]iam.Mapping{ana, roleA}))
	if diff := cmp.Diff([]iam.Mapping{roleA, ana}, backend.Mappings); diff != "" || err != nil {
		t.Errorf("error %v; -want +got:\n%s", err, diff)
	}
}

func TestAccountsKeepTheirLeadingZeros(t *testing.T) {
	backend, err := iam.ParseAWSAuth(map[string]string{"mapAccounts": "- 012345678901\n- \"001122334455\"\n- 000011112222\n- 111122223333\n"})
	problemtest.ExpectError(t, err, "")
	problemtest.Equal(t, fmt.Sprint(backend.Accounts), "[012345678901 001122334455 000011112222 111122223333]")
}

func TestAMalformedKeyIsNamedWithItsLineAndTheOthersCount(t *testing.T) {
	for _, c := range []struct{ name, key, text, want string }{
		{"indentation", "mapRoles", "- rolearn: a\n  username: b\n groups: [c]\n", "mapRoles of aws-auth is malformed, so none of its entries count: line 3: did not find expected '-' indicator"},
		{"no dash", "mapRoles", "rolearn: a\nusername: b\n", "mapRoles of aws-auth is malformed, so none of its entries count: line 1 has the wrong shape; the entries, and their groups, are lists"},
		{"groups are no list", "mapRoles", "- rolearn: a\n  username: b\n  groups: c\n", "mapRoles of aws-auth is malformed, so none of its entries count: line 3 has the wrong shape; the entries, and their groups, are lists"},
		{"accounts are no list", "mapAccounts", "a: b\n", "mapAccounts of aws-auth is malformed, so none of its entries count: line 1 has the wrong shape; the entries, and their groups, are lists"},
	} {
		t.Run(c.name, func(t *testing.T) {
			backend, err := iam.ParseAWSAuth(map[string]string{c.key: c.text, "mapUsers": theirUser})
			problemtest.ExpectError(t, err, c.want)
			if diff := cmp.Diff([]iam.Mapping{ana}, backend.Mappings); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestMistakesThatTheServerTakesInSilenceAreNamed(t *testing.T) {
	backend, err := iam.ParseAWSAuth(map[string]string{"mapusers": theirUser, "mapRoles": theirRole + "  groups:\n    - a\n     - b\n"})
	problemtest.ExpectError(t, err, `mapRoles of aws-auth has the one group "a - b" at line 5; line the dashes up, or quote it if it is meant
mapusers of aws-auth is ignored; spell it mapUsers`)
	if len(backend.Mappings) != 1 || !cmp.Equal(backend.Mappings[0].Groups, []string{"a - b"}) {
		t.Errorf("got %v, which is not what the server reads", backend.Mappings)
	}
}

func merge(t *testing.T, data map[string]string, owned []string, wanted ...iam.Mapping) map[string]string {
	t.Helper()
	merged, err := iam.MergeAWSAuth(data, owned, wanted)
	if err != nil {
		t.Fatal(err)
	}
	return merged
}

func TestARemovedRoleIsRefusedAndOthersEntriesStay(t *testing.T) {
	theirs := map[string]string{"mapRoles": theirRole, "mapUsers": theirUser, "mapAccounts": "[]"}
	both := merge(t, theirs, nil, roleA, roleB)
	onlyA := merge(t, both, []string{roleA.ARN, roleB.ARN}, roleA)
	backend, _ := iam.ParseAWSAuth(onlyA)
	for role, want := range map[string]string{"A": "", "nodes": "", "B": roleB.ARN + " is not mapped"} {
		_, err := iam.Decide(session+role+"/s1", []iam.Backend{backend})
		problemtest.ExpectError(t, err, want)
	}
	if diff := cmp.Diff(theirs, merge(t, onlyA, []string{roleA.ARN})); diff != "" {
		t.Errorf("with all of ours gone, -want +got:\n%s", diff)
	}
}

func TestMergingAgainChangesNothing(t *testing.T) {
	once := merge(t, nil, nil, roleA, roleB, ana)
	once["mapRoles"] += "# Added by hand.\n" + theirRole
	if diff := cmp.Diff(once, merge(t, once, []string{roleA.ARN, roleB.ARN, ana.ARN}, roleA, roleB, ana)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestMergeNeverOverwritesWhatItCannotRead(t *testing.T) {
	_, err := iam.MergeAWSAuth(map[string]string{"mapRoles": theirRole + " groups: []\n"}, nil, []iam.Mapping{roleA})
	problemtest.ExpectError(t, err, "mapRoles of aws-auth is malformed, so none of its entries count: line 4: did not find expected '-' indicator")
}
