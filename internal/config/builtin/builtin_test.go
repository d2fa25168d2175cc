package builtin_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"slipway/internal/config/builtin"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
)

const wholePlatform = "platform: {storage: true, metrics: true, networkPolicy: true, loadBalancer: true}"

func addonsOf(t *testing.T, fields string) string {
	t.Helper()
	var names []string
	for _, m := range compiletest.Compile(t, fields).Addons {
		names = append(names, m.Addon)
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " ")
}

func TestAPartIsOffUnlessNamed(t *testing.T) {
	problemtest.Equal(t, addonsOf(t, "pools: []"), "slipway/policy-guard")
	problemtest.Equal(t, addonsOf(t, "platform: {networkPolicy: false}"), "")
	problemtest.Equal(t, addonsOf(t, "platform: {storage: false, metrics: {enabled: false, args: {v: 2}}, networkPolicy: {}}"), "slipway/network-policy")
	problemtest.Equal(t, addonsOf(t, wholePlatform), "slipway/load-balancer slipway/metrics slipway/network-policy slipway/storage")
}

func TestEveryImageComesFromThePrivateRegistry(t *testing.T) {
	desired := compiletest.Compile(t, wholePlatform+"\n  registry: {url: registry.test/k8s}")
	objects := ""
	for _, m := range desired.Addons {
		objects += fmt.Sprint(m.Object.Object)
	}
	for _, recipe := range builtin.Recipes() {
		_, path, _ := strings.Cut(recipe.Image, "/")
		if mirrored := "registry.test/k8s/" + path; strings.Contains(objects, recipe.Image) || !strings.Contains(objects, mirrored) || !slices.Contains(desired.Images.List(), mirrored) {
			t.Errorf("%s is not taken from %s", recipe.Image, mirrored)
		}
	}
	if strings.Contains(objects, "kubelet-insecure-tls") {
		t.Error("metrics-server does not verify kubelets")
	}
}

func TestAnAddonThatBringsTheSameIsRefused(t *testing.T) {
	input, problems := compiletest.Load(t, `platform: {metrics: true}
  addons: [{name: mine, manifests: [m.yaml]}]
-- m.yaml --
{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1beta1.metrics.k8s.io}}`)
	compiletest.Finish(t, input, nil, problems)
	problemtest.Expect(t, problems, "c.yaml:5:14: spec.platform.metrics: brings APIService v1beta1.metrics.k8s.io, as add-on mine does; keep one of the two")
}
