package compile_test

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"slipway/internal/config/compile/compiletest"
	"slipway/internal/node/versions"
)

func containerHook(image string) string {
	return "\n  node: {hooks: [{name: a, container: {image: '" + image + "'}}]}"
}

func TestImagesMoveToTheRegistry(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, c := range []struct{ registry, image, want string }{
		{"{}", "busybox", "docker.io/library/busybox:latest"},
		{"{url: 'r.test:5000'}", "busybox:1", "r.test:5000/library/busybox:1"},
		{"{url: 'https://r.test/a/b/'}", "quay.io:443/team/tool:1", "r.test/a/b/team/tool:1"},
		{"{url: r.test/a, layout: flat}", "quay.io/team/sub/tool:1", "r.test/a/team-sub-tool:1"},
		{"{url: r.test}", "quay.io/tool" + digest, "r.test/tool" + digest},
		{"{url: r.test}", "quay.io/tool:1" + digest, "r.test/tool:1" + digest},
		{"{url: r.test/a, layout: flat}", "r.test/a/team/tool:1", "r.test/a/team/tool:1"},
	} {
		expect(t, controlPlane(t, "registry: "+c.registry+containerHook(c.image)).Hooks[0].Image, c.want)
	}
}

const cronJob = `
  addons: [{name: a, manifests: [a.yaml]}]
-- a.yaml --
apiVersion: batch/v1
kind: CronJob
metadata: {name: a}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          initContainers: [{image: quay.io/init:1}]
          containers: [{image: quay.io/main:1}]
          volumes: [{image: {reference: quay.io/data:1}}]
`

func TestTheListIsWhatNodesPull(t *testing.T) {
	desired := compiletest.Compile(t, "registry: {url: r.test}\n  authentication: {aws: {image: quay.io/auth:1}}"+containerHook("quay.io/hook:1")+cronJob)
	release := desired.Kubernetes.Release()
	expect(t, desired.Images.List(), []string{
		"r.test/auth:1", "r.test/coredns/coredns:" + release.CoreDNS, "r.test/data:1", "r.test/etcd:" + release.Etcd, "r.test/hook:1", "r.test/init:1",
		"r.test/kube-apiserver:v1.34.3", "r.test/kube-controller-manager:v1.34.3", "r.test/kube-proxy:v1.34.3", "r.test/kube-scheduler:v1.34.3",
		"r.test/main:1", "r.test/pause:" + release.Pause,
	})
	r := desired.Pools[0].Revision
	expect(t, slices.Sorted(slices.Values(append([]string{"r.test/data:1", "r.test/init:1", "r.test/main:1"}, r.Images...))), desired.Images.List())
	everything, _ := yaml.Marshal([]any{desired.Addons[0].Object, r.Components})
	for _, file := range r.Files {
		everything = append(everything, file.Content...)
	}
	for _, upstream := range []string{"quay.io", versions.UpstreamRegistry} {
		if strings.Contains(string(everything), upstream) {
			t.Errorf("%s is still named", upstream)
		}
	}
}

func TestMovingToAnotherRegistryRunsNoHookAndReplacesNoNode(t *testing.T) {
	old := compiletest.Compile(t, "registry: {url: a.test}"+containerHook("busybox")).Pools[0]
	next := compiletest.Compile(t, "registry: {url: b.test}"+containerHook("busybox")).Pools[0]
	expect(t, next.Revision.Hooks[0].Digest, old.Revision.Hooks[0].Digest)
	expect(t, next.Shape, old.Shape)
}

func TestImagesThatCannotBeResolvedAreRefused(t *testing.T) {
	expectReports(t, []report{
		{"two become one", "registry: {url: r.test}" + containerHook("ghcr.io/main:1") + cronJob, "a.yaml:10:25: spec.jobTemplate.spec.template.spec.containers[0].image: quay.io/main:1 and ghcr.io/main:1 would both be r.test/main:1 in the registry; copy one there under another name, and use that"},
		{"no image", strings.Replace(cronJob, "quay.io/main:1", "'${IMAGE}'", 1), `a.yaml:10:25: spec.jobTemplate.spec.template.spec.containers[0].image: "${IMAGE}" is not an image; write one like registry.example.com/team/tool:1.2`},
	})
}
