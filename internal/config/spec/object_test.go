package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"slipway/internal/config/problem/problemtest"
)

const secret = "\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\n"

func TestObjectsHoldDataInEveryForm(t *testing.T) {
	input := mustLoad(t, secret+`data: {encoded: "aGVs\n bG8=", both: b2xk}
stringData: {both: new, pin: 0123}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a, namespace: apps, labels: {team: data}}
data: {plain: aGk=}
binaryData: {bytes: AP8=}`)
	got := map[string]string{}
	for key, values := range input.Objects {
		got[key.String()] = fmt.Sprintf("%q", values)
	}
	problemtest.Equal(t, got["Secret kube-system/a"], `map["both":"new" "encoded":"hello" "pin":"0123"]`)
	problemtest.Equal(t, got["ConfigMap apps/a"], `map["bytes":"\x00\xff" "plain":"aGk="]`)
}

func TestBadSecretsAreRefused(t *testing.T) {
	expectRefusals(t, []refusal{
		{"not base64", secret + "data: {token: MARKER!}", "<stdin>:10:8: data.token: is not base64; encode it, or put plain text under stringData"},
		{"still encrypted", secret + "data: {token: 'ENC[MARKER]'}\nsops: {version: 3}", `<stdin>:10:1: data: is encrypted
<stdin>:11:1: sops: the document is still encrypted; pipe it through sops -d`},
		{"twice", secret + secret, "<stdin>:14:12: metadata.name: duplicate document Secret kube-system/a; the first is at <stdin>:9:12"},
		{"a number for a namespace", strings.Replace(secret, "name: a", "name: a, namespace: 2024", 1), "<stdin>:9:21: metadata.namespace: must be text; put it in quotes"},
	})
}

func TestAMistakeInASecretIsRefusedWithoutItsValue(t *testing.T) {
	for _, value := range []string{"*MARKER", "&MARKER", "!MARKER", "!MARKER!x y", "!!binary MARKER", `"MARKER\q"`, `"MARKER`, "@MARKER",
		"%MARKER", "|MARKER", "{MARKER", "{MARKER}", "[MARKER]", "MARKER: x", "a\nMARKER"} {
		_, problems := load(header + secret + "stringData:\n  token: " + value + "\n")
		if report := problemtest.Report(problems); report == "" || strings.Contains(report, "MARKER") {
			t.Errorf("%s: got %q", value, report)
		}
	}
}
