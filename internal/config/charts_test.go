package config_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"sigs.k8s.io/yaml"

	"slipway/internal/artifact"
	"slipway/internal/config"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/versions"
)

const chartFiles = `
-- web/Chart.yaml --
{apiVersion: v2, name: web, version: 1.0.0}
-- web/values.yaml --
{greeting: hello, auth: {user: admin, password: none}}
-- web/crds/thing.yaml --
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.web.test}, spec: {group: web.test, scope: Cluster, names: {kind: Thing}}}
-- web/templates/NOTES.txt --
Thanks.
-- web/templates/all.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data:
  greeting: {{ .Values.greeting | quote }}
  login: {{ print .Values.auth.user ":" .Values.auth.password | b64enc }}
  nonce: {{ randAlphaNum 16 | quote }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
---
{apiVersion: web.test/v1, kind: Thing, metadata: {name: one}}
{{- range $name, $hook := dict "late" "pre-install,pre-upgrade 5" "soon" "pre-install -5" "after" "post-upgrade 0" "tidy" "pre-delete 0" "probe" "test 0" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  annotations: {helm.sh/hook: {{ first (splitList " " $hook) | quote }}, helm.sh/hook-weight: {{ last (splitList " " $hook) | quote }} }
{{- end }}
`

// releases is a cluster that has only the Secrets that were applied.
type releases map[string]map[string][]byte

func (r releases) Secret(_ context.Context, name string) (map[string][]byte, error) {
	return r[name], nil
}
func (releases) ServeAPI(context.Context) (string, error) { return "", nil }

func (r releases) apply(t *testing.T, target *config.Target) {
	t.Helper()
	for _, m := range target.Addons {
		if m.Last {
			record, err := base64.StdEncoding.DecodeString(m.Object.Object["data"].(map[string]any)["record"].(string))
			if err != nil {
				t.Fatal(err)
			}
			r[m.Object.GetName()] = map[string][]byte{"record": record}
		}
	}
}

func (r releases) target(t *testing.T, text string) (*config.Target, *problem.List) {
	t.Helper()
	t.Setenv("SLIPWAY_BUNDLE", "")
	input, problems := compiletest.Load(t, text)
	target, _ := config.For(t.Context(), config.Running{Kubernetes: versions.Kubernetes{Minor: 34, Patch: 3}, Etcd: "3.6.16-0", Releases: r}, input, problems)
	return target, problems
}

func (r releases) must(t *testing.T, text string) *config.Target {
	t.Helper()
	target, problems := r.target(t, text)
	problemtest.Expect(t, problems, "")
	return target
}

func names(manifests []resolve.Manifest) string {
	var all []string
	for _, m := range manifests {
		all = append(all, kubeobj.Describe(m.Object))
	}
	return strings.Join(all, ", ")
}

func configMapOf(target *config.Target) resolve.Manifest {
	for _, m := range target.Addons {
		if m.Object.GetKind() == "ConfigMap" {
			return m
		}
	}
	panic("there is no ConfigMap")
}

func shown(m resolve.Manifest) string {
	text, _ := yaml.Marshal(m.Hidden.Mask(m.Object.Object)["data"])
	return string(text)
}

func TestAChartIsRenderedOnceForEachInput(t *testing.T) {
	const addon = "addons: [{name: shop, helm: {chart: web, namespace: sales, values: {greeting: %s}}}]" + chartFiles
	cluster := releases{}
	first := cluster.must(t, fmt.Sprintf(addon, "hi"))
	problemtest.Equal(t, names(first.Addons), "Namespace sales, CustomResourceDefinition things.web.test, Secret kube-system/slipway-chart-shop, ConfigMap sales/shop, Thing one")
	problemtest.Equal(t, names(first.Charts[0].Due("pre"))+"; "+names(first.Charts[0].Due("post")), "Job sales/soon, Job sales/late; ")
	cluster.apply(t, first)

	again := cluster.must(t, fmt.Sprintf(addon, "hi"))
	problemtest.Equal(t, fmt.Sprint(configMapOf(again).Object), fmt.Sprint(configMapOf(first).Object))
	problemtest.Equal(t, names(again.Charts[0].Due("pre")), "")

	for name, text := range map[string]string{"a value": fmt.Sprintf(addon, "ho"), "a file": fmt.Sprintf(addon, "hi") + "-- web/README.md --\n"} {
		upgrade := cluster.must(t, text).Charts[0]
		problemtest.Equal(t, name+": "+names(upgrade.Due("pre"))+"; "+names(upgrade.Due("post")), name+": Job sales/late; Job sales/after")
	}
}

func TestSecretValuesAreHiddenInAnyForm(t *testing.T) {
	t.Setenv("PASSWORD", "hunter2-of-old\n")
	target := releases{}.must(t, "addons: [{name: shop, helm: {chart: web, valuesFrom: [{file: common.yaml}, {env: PASSWORD, path: auth.password}]}}]"+chartFiles+
		"-- common.yaml --\n\ufeffgreeting: from a file\r\nauth: {user: root}\r\n")
	login := base64.StdEncoding.EncodeToString([]byte("root:hunter2-of-old"))
	problemtest.Equal(t, fmt.Sprint(configMapOf(target).Object.Object["data"].(map[string]any)["login"]), login)
	problemtest.Equal(t, shown(configMapOf(target)), "greeting: from a file\nkubernetes: v1.34.3\nlogin: '[secret]'\nnonce: '[secret]'\n")
	problemtest.Equal(t, target.Mask("bad: hunter2-of-old, "+login), "bad: [secret], [secret]")
}

func TestBadChartsAndKustomizationsAreRefusedAtTheirLine(t *testing.T) {
	const local = "addons: [{name: shop, helm: {chart: web}}]" + chartFiles
	t.Setenv("PASSWORD", "hunter2-of-old")
	for _, c := range []struct{ name, text, want string }{
		{"a template fails", local + "-- web/templates/bad.yaml --\n{{ required `name the domain` .Values.domain }}",
			"c.yaml:5:25: spec.addons[0].helm: helm failed: execution error at (web/templates/bad.yaml:1:3): name the domain"},
		{"it quotes a secret", "addons: [{name: shop, helm: {chart: web, valuesFrom: [{env: PASSWORD, path: a}]}}]" + chartFiles + "-- web/templates/bad.yaml --\n{{ fail .Values.a }}",
			"c.yaml:5:25: spec.addons[0].helm: helm failed: execution error at (web/templates/bad.yaml:1:3): [secret]"},
		{"no chart", "addons: [{name: shop, helm: {chart: web}}]", "c.yaml:5:32: spec.addons[0].helm.chart: there is no chart at web; for one of a repository, add repo and version"},
		{"a secret that is no mapping", "addons: [{name: shop, helm: {chart: web, valuesFrom: [{env: PASSWORD}]}}]" + chartFiles,
			"c.yaml:5:57: spec.addons[0].helm.valuesFrom[0]: variable PASSWORD is not a YAML mapping; if it holds one value, say which under path"},
		{"a chart under manifests", "addons: [{name: shop, manifests: [web]}]" + chartFiles,
			"c.yaml:5:37: spec.addons[0].manifests[0]: is a Helm chart; write helm: {chart: web} in place of manifests"},
		{"a kustomization under manifests", "addons: [{name: a, manifests: [k]}]\n-- k/kustomization.yaml --\nresources: []",
			"c.yaml:5:34: spec.addons[0].manifests[0]: is a kustomization; write kustomize: k in place of manifests"},
		{"a remote kustomization", "addons: [{name: a, kustomize: 'https://git.test/a'}]",
			"c.yaml:5:22: spec.addons[0].kustomize: is an address; check the directory out, so that it cannot change unseen"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, problems := releases{}.target(t, c.text)
			problemtest.Expect(t, problems, c.want)
		})
	}
	t.Run("no programs", func(t *testing.T) {
		t.Setenv("PATH", "")
		_, problems := releases{}.target(t, "addons: [{name: a, helm: {chart: web}}, {name: b, kustomize: web}]"+chartFiles)
		const advice = "program, which is not on PATH; install it with your package manager, or see "
		problemtest.Expect(t, problems, "c.yaml:5:22: spec.addons[0].helm: needs the helm "+advice+"https://helm.sh/docs/intro/install\n"+
			"c.yaml:5:53: spec.addons[1].kustomize: needs the kustomize "+advice+"https://kubectl.docs.kubernetes.io/installation/kustomize")
	})
}

func TestAnOverlayIsBuiltOverItsBase(t *testing.T) {
	target := releases{}.must(t, `addons: [{name: site, kustomize: prod}]
-- base/kustomization.yaml --
resources: [all.yaml]
-- base/all.yaml --
{apiVersion: v1, kind: Service, metadata: {name: site}}
-- prod/kustomization.yaml --
{resources: [../base], namespace: live, namePrefix: prod-}`)
	problemtest.Equal(t, names(target.Addons), "Service live/prod-site")
}

type silence struct{}

func (silence) Progress(_, _ string) {}
func (silence) Done(_, _ string)     {}

// publish serves the chart from a repository, and from a registry, as helm puts it there.
func publish(t *testing.T) (repository, oci *httptest.Server) {
	t.Helper()
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("SLIPWAY_BUNDLE", "")
	compiletest.Load(t, "pools: []"+chartFiles)
	dir, _ := os.Getwd()
	repository, oci = httptest.NewServer(http.FileServer(http.Dir(dir))), newRegistry(t)
	t.Cleanup(repository.Close)
	for _, args := range []string{"package web", "repo index .", "push --plain-http web-1.0.0.tgz oci://" + oci.Listener.Addr().String() + "/team"} {
		if output, err := exec.CommandContext(t.Context(), "helm", strings.Fields(args)...).CombinedOutput(); err != nil {
			t.Fatalf("helm %s: %v\n%s", args, err, output)
		}
	}
	return repository, oci
}

func newRegistry(t *testing.T) *httptest.Server {
	t.Helper()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server
}

func TestRemoteChartsAreFetchedBundledAndMirrored(t *testing.T) {
	repository, oci := publish(t)
	addons := fmt.Sprintf("addons: [{name: a, helm: {repo: %q, chart: web, version: 1.0.0}}]\n", repository.URL)
	fromOCI := fmt.Sprintf("addons: [{name: a, helm: {chart: 'oci://%s/team/web', version: 1.0.0}}]\n", oci.Listener.Addr())
	renders := func(text string) {
		t.Helper()
		problemtest.Equal(t, kubeobj.Describe(configMapOf(releases{}.must(t, text)).Object), "ConfigMap default/a")
	}
	refuses := func(text, want string) {
		t.Helper()
		if _, problems := (releases{}).target(t, text); problems.Err() == nil || !strings.Contains(problems.Err().Error(), want) {
			t.Errorf("got %v, want %s", problems.Err(), want)
		}
	}
	with := func(build func(context.Context, *spec.Input, *problem.List) (*config.Target, error), text string) *config.Target {
		t.Helper()
		input, problems := compiletest.Load(t, text)
		target, err := build(t.Context(), input, problems)
		if err != nil {
			t.Fatal(err)
		}
		return target
	}
	if !with(config.Offline, addons).Charts[0].Held {
		t.Error("a chart was fetched offline")
	}
	renders(addons)
	renders(fromOCI)
	refuses(strings.Replace(addons, "1.0.0", "2.0.0", 1), `version "2.0.0" not found`)

	dir := t.TempDir()
	bundle, err := artifact.NewWriter(t.Context(), dir, versions.Kubernetes{Minor: 34, Patch: 3})
	if err == nil {
		err = bundle.Add(artifact.Key{Kind: artifact.Binary, Arch: "amd64", Name: "runc"}, func(io.Writer) error { return nil })
	}
	if err != nil {
		t.Fatal(err)
	}
	bundled := addons + "  artifacts: {bundle: " + dir + "}"
	refuses(bundled, "has no chart "+repository.URL+"/web:1.0.0; create it again from this spec")
	if err := with(config.ForBundle, addons).FillBundle(t.Context(), bundle, nil, silence{}); err != nil {
		t.Fatal(err)
	}
	mirrored := addons + fmt.Sprintf("  registry: {url: '%s/mirror'}", newRegistry(t).URL)
	refuses(mirrored, "slipway images mirror copies it")
	if err := with(config.WithArtifacts, mirrored).MirrorCharts(t.Context(), silence{}); err != nil {
		t.Fatal(err)
	}

	repository.Close()
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	renders(bundled)
	renders(mirrored)
}
