package aws

import (
	"encoding/json"
	"os"
	"path"
	"reflect"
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
	services := map[string]string{"c": "cloudformation", "l": "elasticloadbalancing", "old": "elasticloadbalancing", "e": "ec2", "a": "autoscaling", "ssm": "ssm", "sts": "sts"}
	calls := regexp.MustCompile(`bind\((\w+)\S*\.(\w+)\),`).FindAllStringSubmatch(string(source), -1)
	expect(t, len(calls), reflect.TypeFor[api]().NumField())
	for _, call := range calls {
		action := services[call[1]] + ":" + call[2]
		if !slices.ContainsFunc(allowed, func(pattern string) bool { matches, _ := path.Match(pattern, action); return matches }) {
			t.Errorf("%s is not allowed", action)
		}
	}
}
