package config_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/config"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/resolve"
	"slipway/internal/config/spec"
	"slipway/internal/node/versions"
)

const marker = "hunter2-0f3a9c"

const everySource = `
  node:
    unitsDir: units
    files:
      - {path: /file, from: {file: plain, onChange: ignore}}
      - {path: /map, from: {configMap: {name: a, key: k}}}
      - {path: /variable, from: {env: REPLAY_TOKEN}}
      - {path: /secret-file, from: {secretFile: web/token}}
    hooks: [{name: a, script: x, envFrom: [{configMap: {name: a}}, {secret: {name: given}}]}]
  addons:
    - {name: plain, manifests: [objects.yaml]}
    - {name: built, kustomize: site}
    - {name: chart, helm: {chart: web, values: {greeting: hi}, valuesFrom: [{env: REPLAY_PASSWORD, path: auth.password}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: v}}
---
{apiVersion: v1, kind: Secret, metadata: {name: given}, stringData: {K: ` + marker + `-given}}
-- plain --
text
-- web/token --
` + marker + `-file
-- units/a.service --
[Service]
ExecStart=/bin/true
[Install]
WantedBy=multi-user.target
-- units/a.service.d/more.conf --
[Service]
Nice=1
-- objects.yaml --
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}
---
apiVersion: v1
kind: Secret
metadata: {name: own, annotations: {kubectl.kubernetes.io/last-applied-configuration: ` + marker + `-saved}}
stringData: {password: ` + marker + `-own}
-- site/kustomization.yaml --
configMapGenerator: [{name: site, literals: [a=b]}]` + chartFiles

// replaying is a cluster that has had everySource applied, seen from a directory with none of its files.
type replaying struct {
	first     *config.Target
	recording *resolve.Recording
	running   config.Running
	given     spec.Objects
	own       string
	held      [][]byte
}

func record(t *testing.T) *replaying {
	t.Helper()
	t.Setenv("SLIPWAY_BUNDLE", "")
	t.Setenv("REPLAY_TOKEN", marker+"-variable")
	t.Setenv("REPLAY_PASSWORD", marker+"-password")
	r, applied := &replaying{own: marker + "-own"}, releases{}
	r.running = config.Running{Kubernetes: versions.Kubernetes{Minor: 34, Patch: 3}, Etcd: "3.6.16-0", DigestKey: "key", Releases: applied,
		ReadObject: func(_ context.Context, key spec.ObjectKey) (map[string][]byte, error) {
			if key.String() != "Secret default/own" || r.own == "" {
				return nil, errors.New("the cluster does not have it")
			}
			return map[string][]byte{"password": []byte(r.own), "another's": nil}, nil
		}}
	input, problems := compiletest.Load(t, everySource)
	r.first, _ = config.For(t.Context(), r.running, input, problems)
	problemtest.Expect(t, problems, "")
	applied.apply(t, r.first)
	packed, err := r.first.Recorder.Pack()
	if err == nil {
		r.recording, err = resolve.UnpackRecording("the input", packed)
	}
	if err != nil {
		t.Fatal(err)
	}
	problemtest.Equal(t, r.recording.Dir, "")
	r.recording.Dir = r.first.Recorder.Dir // The user's own settings have it.
	r.given = spec.Objects{{Secret: true, ObjectRef: spec.ObjectRef{Namespace: "kube-system", Name: "given"}}: {"K": []byte(marker + "-given")}}
	for _, name := range []string{"plain", "units", "objects.yaml", "site", "web/templates", "web/Chart.yaml"} {
		if err := os.RemoveAll(name); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(t.TempDir())
	return r
}

func (r *replaying) replay(t *testing.T) (*config.Target, *problem.List) {
	t.Helper()
	problems := &problem.List{}
	r.running.Replay = &resolve.Replay{Recording: r.recording, Held: func() [][]byte { return r.held }}
	target, _ := config.For(t.Context(), r.running, spec.Reload(r.recording.Documents, r.given, problems), problems)
	return target, problems
}

func TestARecordingStandsInForEveryFile(t *testing.T) {
	r := record(t)
	target, problems := r.replay(t)
	problemtest.Expect(t, problems, "")
	problemtest.Equal(t, target.Pools[0].Revision.ID, r.first.Pools[0].Revision.ID)
	problemtest.Equal(t, target.Recorder.ID(), r.first.Recorder.ID())
	problemtest.Equal(t, names(target.Addons), names(r.first.Addons))
	for i, m := range target.Addons {
		want := r.first.Addons[i].Object.Object
		if m.Object.GetName() == "own" {
			want = map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "own", "annotations": map[string]any{}},
				"data": map[string]any{"password": base64.StdEncoding.EncodeToString([]byte(r.own))}}
		}
		if diff := cmp.Diff(want, m.Object.Object); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
	if event := target.Charts[0].Event; event != "" {
		t.Errorf("the chart, which has not changed, is due for an %s", event)
	}

	// A cluster that has another rendering gets the chart from its archive.
	r.running.Releases = releases{}
	target, problems = r.replay(t)
	problemtest.Expect(t, problems, "")
	problemtest.Equal(t, names(target.Addons), names(r.first.Addons))
}

func TestARecordingHoldsNoSecret(t *testing.T) {
	recording := record(t).recording
	text, _ := json.Marshal(recording)
	for _, value := range recording.Values {
		text = append(text, value...)
	}
	chart, err := gzip.NewReader(bytes.NewReader(recording.Charts["chart"].Archive))
	if err != nil {
		t.Fatal(err)
	}
	files, _ := io.ReadAll(chart)
	text = append(text, files...)
	for part, want := range map[string]bool{"Nice=1": true, "randAlphaNum": true, marker: false, base64.StdEncoding.EncodeToString([]byte(marker[:12])): false} {
		if bytes.Contains(text, []byte(part)) != want {
			t.Errorf("has %q: %t", part, !want)
		}
	}
}

func TestAReplaySaysWhereASecretHasChangedOrIsOutOfReach(t *testing.T) {
	const variable, own = "c.yaml:11:34: spec.node.files[2].from.env: ", "objects.yaml:3:1: the key password of Secret own "
	for _, c := range []struct {
		name  string
		since func(*testing.T, *replaying)
		want  string
	}{
		{"changed", func(t *testing.T, _ *replaying) { t.Setenv("REPLAY_TOKEN", "new") },
			"warning: " + variable + "variable REPLAY_TOKEN has changed since then, and the rollback takes its present value"},
		{"held", func(_ *testing.T, r *replaying) {
			os.Unsetenv("REPLAY_TOKEN")
			r.held = [][]byte{[]byte("another"), []byte(marker + "-variable")}
		}, "warning: " + variable + "variable REPLAY_TOKEN is out of reach, but the cluster has the value that it had then, and keeps it"},
		{"gone", func(_ *testing.T, r *replaying) {
			os.Unsetenv("REPLAY_TOKEN")
			r.held = [][]byte{[]byte("another")}
		}, variable + "variable REPLAY_TOKEN is out of reach, and the nodes do not have the value that it had then\n" + variable + "the variable REPLAY_TOKEN is not set; export it"},
		{"an add-on's changed", func(_ *testing.T, r *replaying) { r.own = "new" }, "warning: " + own + "has changed since then, and the rollback takes its present value"},
		{"an add-on's gone", func(_ *testing.T, r *replaying) { r.own = "" }, own + "is out of reach, as history holds no secret; give the Secret with -f"},
		{"an add-on's given", func(_ *testing.T, r *replaying) {
			r.own, r.given[spec.ObjectKey{Secret: true, ObjectRef: spec.ObjectRef{Namespace: "kube-system", Name: "own"}}] = "", map[string][]byte{"password": []byte(r.own)}
		}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := record(t)
			c.since(t, r)
			_, problems := r.replay(t)
			problemtest.Expect(t, problems, c.want)
		})
	}
}

func TestALaterRecordingIsRefused(t *testing.T) {
	packed, _ := (&resolve.Recording{Format: resolve.RecordingFormat + 1}).Pack()
	_, err := resolve.UnpackRecording("the input", packed)
	problemtest.ExpectError(t, err, "the input has format 2, but this Slipway reads up to 1; use a newer Slipway")
	_, err = resolve.UnpackRecording("the input", packed[:len(packed)-4])
	problemtest.ExpectError(t, err, "the input is damaged: unexpected EOF")
}
