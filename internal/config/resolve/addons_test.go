package resolve_test

import (
	"testing"

	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
)

const (
	addon     = "addons: [{name: a, manifests: [m]}]\n"
	namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}"
)

func TestManifestsComeFromDirectoriesAndListsAndAreOrdered(t *testing.T) {
	desired := compiletest.Compile(t, addon+`-- m/1.yaml --
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: a}}
---
{apiVersion: v1, kind: Service, metadata: {name: a}}
-- m/2.json --
{apiVersion: v1, kind: List, items: [`+namespace+"]}")
	got := ""
	for _, manifest := range desired.Addons {
		got += manifest.Object.GetKind() + " "
	}
	problemtest.Equal(t, got, "Namespace ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding Service ValidatingWebhookConfiguration ")
}

func TestBadManifestsAreRefused(t *testing.T) {
	for _, c := range []struct{ name, fields, want string }{
		{"missing", addon, "c.yaml:5:34: spec.addons[0].manifests[0]: m: no such file or directory"},
		{"no manifests", addon + "-- m/README --\n", "c.yaml:5:34: spec.addons[0].manifests[0]: m: holds no .yaml, .yml or .json file"},
		{"an address", "addons: [{name: a, manifests: ['https://m.test/a.yaml']}]", "c.yaml:5:34: spec.addons[0].manifests[0]: is an address; save the manifest as a file, so that it cannot change unseen"},
		{"no object", addon + "-- m/values.yaml --\nreplicas: 2", "m/values.yaml:1:1: is not a Kubernetes object; it needs apiVersion, kind and metadata.name"},
		{"a folder is named", addon + "-- m/1.yaml --\n" + namespace + "\n-- m/crds/v1/a.yaml --\n-- m/docs/README --\n",
			"warning: c.yaml:5:34: spec.addons[0].manifests[0]: its folder crds is not read; to apply that too, list it"},
		{"unless it is listed", "addons: [{name: a, manifests: [m, m/crds]}]\n-- m/1.yaml --\n" + namespace + "\n-- m/crds/a.yaml --\n", ""},
		{"twice", addon + "-- m/1.yaml --\n" + namespace + "\n-- m/2.yaml --\n" + namespace, "m/2.yaml:1:1: duplicate Namespace a; the first is at m/1.yaml:1:1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			input, problems := compiletest.Load(t, c.fields)
			compiletest.Finish(t, input, nil, problems)
			problemtest.Expect(t, problems, c.want)
		})
	}
}
