package aws

import (
	"encoding/json"
	"os"
	"path"
	"regexp"
	"slices"
	"testing"
)

func TestTheOperatorsPolicyAllowsEveryCall(t *testing.T) {
	source, err := os.ReadFile("api.go")
	must(t, err)
	text, err := os.ReadFile("../../../docs/aws-operator-policy.json")
	must(t, err)
	var policy struct{ Statement []struct{ Action []string } }
	must(t, json.Unmarshal(text, &policy))
	allowed := []string{"sts:GetCallerIdentity"} // It needs no permission.
	for _, statement := range policy.Statement {
		allowed = append(allowed, statement.Action...)
	}
	services := map[string]string{"cfn": "cloudformation", "elb": "elasticloadbalancing", "classic": "elasticloadbalancing", "ec2": "ec2", "autoscaling": "autoscaling", "ssm": "ssm", "sts": "sts"}
	calls := regexp.MustCompile(`\(\*(\w+)\.Client\)\.(\w+)`).FindAllStringSubmatch(string(source), -1)
	if calls == nil {
		t.Fatal("api.go has no calls")
	}
	for _, call := range calls {
		action := services[call[1]] + ":" + call[2]
		if !slices.ContainsFunc(allowed, func(pattern string) bool { matches, _ := path.Match(pattern, action); return matches }) {
			t.Errorf("%s is not allowed", action)
		}
	}
}
