package awsname_test

import (
	"strings"
	"testing"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem/problemtest"
)

func TestLongRoleNamesFitAndStayApart(t *testing.T) {
	cluster, names := strings.Repeat("c", 60), map[string]bool{}
	for _, region := range []string{"eu-west-1", "us-east-1"} {
		for _, pool := range []string{"a", "b"} {
			name := awsname.Role(cluster, region, pool)
			if len(name) > 64 || names[name] {
				t.Errorf("%s is too long, or not the only one", name)
			}
			names[name] = true
		}
	}
}

func TestAnObjectsURLFitsTheCertificateAndThePartition(t *testing.T) {
	for _, c := range []struct{ address, region, want string }{
		{"s3://acme/prod/", "eu-west-1", "https://acme.s3.eu-west-1.amazonaws.com/prod/agents/amd64"},
		{"s3://acme.example", "eu-west-1", "https://s3.eu-west-1.amazonaws.com/acme.example/agents/amd64"},
		{"s3://acme", "cn-north-1", "https://acme.s3.cn-north-1.amazonaws.com.cn/agents/amd64"},
	} {
		folder, err := awsname.ParseFolder(c.address, c.region)
		problemtest.ExpectError(t, err, "")
		problemtest.Equal(t, folder.URL(awsname.AgentDir, "amd64"), c.want)
	}
}

func TestOnlyAmazonsHostsAreECR(t *testing.T) {
	for name, want := range map[string]string{
		"111122223333.dkr.ecr.eu-west-1.amazonaws.com/mirror":        "eu-west-1",
		"111122223333.dkr.ecr-fips.us-east-1.amazonaws.com":          "us-east-1",
		"111122223333.dkr.ecr.eu-west-1.amazonaws.com.example.org/x": "",
	} {
		if _, region, isECR := awsname.ParseECR(name); region != want || isECR != (want != "") {
			t.Errorf("%s: got %q, %v", name, region, isECR)
		}
	}
}
