package resolve_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
)

// outside has the Secrets apps/live and kube-system/a, and every value in AWS at one version.
type outside struct {
	version string
	reads   int
}

func (o *outside) Object(_ context.Context, key spec.ObjectKey) (map[string][]byte, error) {
	o.reads++
	if name := key.String(); name != "Secret apps/live" && name != "Secret kube-system/a" {
		return nil, errors.New("the cluster does not have it")
	}
	return map[string][]byte{"token": []byte("from the cluster")}, nil
}

func (o *outside) Pin(_ context.Context, remote revision.Remote) (revision.Remote, error) {
	remote.Version = o.version
	return remote, nil
}

func (*outside) Read(_ context.Context, remote revision.Remote) ([]byte, error) {
	return []byte("the value of " + remote.Name), nil
}

const supplies = `
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {token: from a ConfigMap, a.b: x}, binaryData: {BYTES: AP8=}}
---
{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {token: from a Secret}}
-- token --
from a file
`

func fileFrom(source string) string {
	return "node: {files: [{path: /a, from: {" + source + "}}]}" + supplies
}

func TestEverySourceIsRead(t *testing.T) {
	t.Setenv("TOKEN", "from a variable")
	for source, want := range map[string]string{
		"file: token":                      `"from a file\n" secret=false`,
		"secretFile: token":                `"from a file\n" secret=true`,
		"env: TOKEN":                       `"from a variable" secret=true`,
		"configMap: {name: a, key: token}": `"from a ConfigMap" secret=false`,
		"secret: {name: a, key: token}":    `"from a Secret" secret=true`,
		"secret: {name: live, namespace: apps, key: token}": `"from the cluster" secret=true`,
		"awsSecret: {name: prod/a, key: token}":             `"" secret=true`,
		"awsParameter: {name: /prod/a}":                     `"" secret=true`,
	} {
		input, problems := compiletest.Load(t, fileFrom(source))
		compiletest.Resolve(t, input, &outside{}, problems)
		problemtest.Expect(t, problems, "")
		value := input.Cluster.Spec.Node.Files[0].Value
		problemtest.Equal(t, fmt.Sprintf("%q secret=%t", value.Data, value.Secret), want)
	}
}

func TestAMissingSourceIsNamed(t *testing.T) {
	for _, c := range []struct{ name, fields, want string }{
		{"file", fileFrom("file: nowhere"), "c.yaml:5:36: spec.node.files[0].from.file: nowhere: no such file or directory"},
		{"variable", fileFrom("env: SLIPWAY_TEST_UNSET"), "c.yaml:5:36: spec.node.files[0].from.env: the variable SLIPWAY_TEST_UNSET is not set; export it"},
		{"key", fileFrom("secret: {name: a, key: tokn}"), `c.yaml:5:54: spec.node.files[0].from.secret.key: Secret kube-system/a has no key "tokn"; did you mean token?`},
		{"object", fileFrom("configMap: {name: b, key: token}"), "c.yaml:5:36: spec.node.files[0].from.configMap: ConfigMap kube-system/b is not in the input, and the cluster does not have it"},
		{"keys that are no variables", "node: {hooks: [{name: a, script: x, envFrom: [{configMap: {name: a}}]}]}" + supplies, `c.yaml:5:50: spec.node.hooks[0].envFrom[0].configMap: the key "BYTES" of ConfigMap kube-system/a is not text, so it cannot be a variable; deliver it under files
warning: c.yaml:5:50: spec.node.hooks[0].envFrom[0].configMap: the key "a.b" of ConfigMap kube-system/a is not a variable's name, and is left out`},
	} {
		t.Run(c.name, func(t *testing.T) {
			input, problems := compiletest.Load(t, c.fields)
			compiletest.Resolve(t, input, &outside{}, problems)
			problemtest.Expect(t, problems, c.want)
		})
	}
}

func TestOfflineAnObjectOfTheClusterIsOnlyAWarning(t *testing.T) {
	input, problems := compiletest.Load(t, fileFrom("secret: {name: b, key: token}"))
	compiletest.Resolve(t, input, nil, problems)
	problemtest.Expect(t, problems, "warning: c.yaml:5:36: spec.node.files[0].from.secret: Secret kube-system/b is not in the input, so the running cluster must have it")
}

func TestAllPoolsSeeOneReadingOfAnObject(t *testing.T) {
	const node = "node: {files: [{path: /a, from: {secret: {name: a, key: token}}}]}"
	input, problems := compiletest.Load(t, "pools: [{name: a, "+node+"}, {name: b, "+node+"}]")
	var cluster outside
	compiletest.Resolve(t, input, &cluster, problems)
	if cluster.reads != 1 {
		t.Errorf("the Secret was read %d times", cluster.reads)
	}
}

func TestANewVersionInAWSIsAChangeUnlessIgnored(t *testing.T) {
	for onChange, want := range map[string]bool{"apply": true, "ignore": false} {
		id := func(version string) string {
			input, problems := compiletest.Load(t, fileFrom("awsSecret: {name: a}, onChange: "+onChange))
			return compiletest.Finish(t, input, &outside{version: version}, problems).Pools[0].Revision.ID
		}
		if changed := id("1") != id("2"); changed != want {
			t.Errorf("onChange: %s: changed is %t", onChange, changed)
		}
	}
}
