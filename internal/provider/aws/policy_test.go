package aws

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestTheOperatorsPolicyAllowsEveryCall(t *testing.T) {
	source, err := os.ReadFile("api.go")
	must(t, err)
	files, _ := filepath.Glob("../../../docs/aws-operator-policy*.json")
	allowed := []string{"sts:GetCallerIdentity"} // It needs no permission.
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		if size := len(strings.Join(strings.Fields(string(text)), "")); size > 6144 {
			t.Errorf("%s has %d characters, which is more than IAM takes", file, size)
		}
		var policy struct{ Statement []struct{ Action []string } }
		must(t, json.Unmarshal(text, &policy))
		for _, statement := range policy.Statement {
			allowed = append(allowed, statement.Action...)
		}
	}
	services := map[string]string{"c": "cloudformation", "l": "elasticloadbalancing", "old": "elasticloadbalancing", "e": "ec2", "a": "autoscaling"}
	calls := regexp.MustCompile(`bind\((\w+)\S*\.(\w+)\),`).FindAllStringSubmatch(string(source), -1)
	expect(t, len(calls), reflect.TypeFor[api]().NumField())
	for _, call := range calls {
		action := cmp.Or(services[call[1]], call[1]) + ":" + call[2]
		if !slices.ContainsFunc(allowed, func(pattern string) bool { matches, _ := path.Match(pattern, action); return matches }) {
			t.Errorf("%s is not allowed", action)
		}
	}
}
