package plan_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/config"
	"slipway/internal/config/compile"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/provider"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

func revisionOf(t *testing.T, fields string) *revision.Revision {
	t.Helper()
	return compiletest.Compile(t, fields).Pools[0].Revision
}

// planFor plans a change to one node for each entry of edits, which are the files edited by hand there.
// All else is as it should be, and both Revisions are stored.
func planFor(old, next *revision.Revision, edits ...map[string]revision.Found) *plan.Plan {
	key := protocol.PublicKey("key")
	target := &config.Target{Spec: &spec.ClusterSpec{}, Desired: &compile.Desired{Pools: []compile.Pool{{Name: next.Pool, Revision: next}}}}
	target.Kubernetes, _ = versions.Parse(next.Kubernetes)
	seen := &live.Cluster{Exists: true, Applied: target.Spec, Traits: live.Traits{Hosted: true}, Record: state.Record{Name: "dev", Founded: true, OrderKey: key}}
	seen.Assigned, seen.Payloads = map[string][]provider.Machine{}, []live.Payload{{Pool: next.Pool, ID: next.ID, Revision: next}}
	for i, edited := range edits {
		n := live.NodeOn(provider.Machine{Name: fmt.Sprint("n", i+1), Pool: next.Pool}, live.Joined)
		n.Seen = protocol.Observation{Revision: old, OrderKey: key, Facts: revision.Facts{Joined: true, Edited: edited}}
		seen.Nodes, seen.Assigned[next.Pool] = append(seen.Nodes, n), append(seen.Assigned[next.Pool], n.Machine)
	}
	p, err := plan.Make(target, seen)
	if err != nil {
		panic(err)
	}
	p.Steps = p.Steps[:1]
	return p
}

func text(p *plan.Plan) string {
	var out strings.Builder
	p.Write(&out, func(_ diff.Op, line string) string { return line })
	return strings.TrimSuffix(out.String(), "\n")
}

func asJSON(p *plan.Plan) string {
	data, _ := json.Marshal(p)
	return string(data)
}

func auditPolicy(level string) string {
	return `controlPlane: {apiServer: {files: [{name: audit.yaml, flag: audit-policy-file, content: "rules:\nlevel: ` + level + `\n"}]}}`
}

func TestAChangeReadsAsTextAndAsJSON(t *testing.T) {
	p := planFor(revisionOf(t, auditPolicy("Metadata")), revisionOf(t, auditPolicy("Request")), nil, nil, nil)
	problemtest.Equal(t, text(p), `control-plane (3 nodes, one at a time)        restart kube-apiserver
  ~ /etc/slipway/kube-apiserver/audit.yaml
      - level: Metadata
      + level: Request

If you go ahead, 3 nodes change in place; none reboots, none is replaced.`)
	problemtest.Equal(t, asJSON(p), `{"cluster":"dev","new":false,"steps":[{"kind":"change-nodes","action":"change","pool":"control-plane","nodes":["n1","n2","n3"],"batch":1,"disruption":"restart","restarts":["kube-apiserver"],"reason":"files of kube-apiserver change","changes":[{"op":"~","what":"/etc/slipway/kube-apiserver/audit.yaml","diff":["- level: Metadata","+ level: Request"]}]}]}`)
}

func TestEachChangeSaysWhatItCosts(t *testing.T) {
	const unit = `node: {units: [{name: a.service, enable: true, content: "[Service]"}]}`
	for _, c := range []struct{ name, old, next, want string }{
		{"modes are octal", "node: {files: [{path: /a, content: x}]}", "node: {files: [{path: /a, content: x, mode: 0o600}]}", `control-plane (1 node)                        reload
  ~ /a                                        mode 0644 to 0600`},
		{"flags", "controlPlane: {apiServer: {args: {event-ttl: 1h}}}", "controlPlane: {apiServer: {args: {event-ttl: 2h, v: 3}}}", `control-plane (1 node)                        restart kube-apiserver
  ~ flags of kube-apiserver
      - --event-ttl=1h
      + --event-ttl=2h
      + --v=3`},
		{"a new unit stops nothing", "", unit, `control-plane (1 node)                        reload
  + /etc/systemd/system/a.service             mode 0644
      + [Service]
  + unit a.service                            starts`},
		{"a removed unit", unit, "", `control-plane (1 node)                        restart: a unit stops
  - /etc/systemd/system/a.service
  - unit a.service`},
		{"a file read at boot", "", "node: {files: [{path: /etc/modules-load.d/a.conf, content: nfs}]}", `control-plane (1 node)                        drain, reboot: a file changes that is read only at boot
  + /etc/modules-load.d/a.conf                mode 0644
      + nfs`},
		{"one-way", "", "node: {packages: [jq], hooks: [{name: register, script: x}]}", `control-plane (1 node)                        reload
  + /etc/slipway/hooks/register/script        mode 0500
      + x
  + package jq                                one-way
  + hook register                             one-way`},
		{"a rotated secret", "node: {files: [{path: /a, from: {secretFile: s}}]}\n-- s --\nold", "node: {files: [{path: /a, from: {secretFile: s}}]}\n-- s --\nnew", `control-plane (1 node)                        reload
  ~ /a                                        secret changed`},
		{"a secret made plain", "node: {files: [{path: /a, from: {secretFile: s}}]}\n-- s --\nold", "node: {files: [{path: /a, content: x}]}", `control-plane (1 node)                        reload
  ~ /a                                        secret changed, mode 0400 to 0644`},
		{"binary content", "", `node: {files: [{path: /a, content: "a\0"}]}`, `control-plane (1 node)                        reload
  + /a                                        mode 0644
      ~ binary, 2 bytes`},
	} {
		t.Run(c.name, func(t *testing.T) {
			steps, _, _ := strings.Cut(text(planFor(revisionOf(t, c.old), revisionOf(t, c.next), nil)), "\n\n")
			problemtest.Equal(t, steps, c.want)
		})
	}
}

func TestAManifestEditedByHandIsReportedBeforeAnUpgradeOverwritesIt(t *testing.T) {
	old, manifest := revisionOf(t, "kubernetes: {version: 1.33.1}"), paths.ManifestPath("kube-apiserver")
	old.Files = append(old.Files, revision.File{Path: manifest, Content: []byte("- --v=2\n"), Mode: 0o600, Generated: true, Restart: []string{"kube-apiserver"}})
	edited := map[string]revision.Found{manifest: {Content: []byte("- --v=9\n"), Mode: 0o600}}
	var got []string
	for _, line := range planFor(old, revisionOf(t, "kubernetes: {version: 1.34.3}"), nil, edited).Steps[0].Changes {
		if line.What == manifest || line.What == "Kubernetes" {
			got = append(got, fmt.Sprintf("%s: %s, one-way %t, %q, on %v", line.What, line.Note, line.OneWay, line.Diff, line.Nodes))
		}
	}
	problemtest.Equal(t, strings.Join(got, "\n"), `Kubernetes: 1.33.1 to 1.34.3, one-way true, [], on []
/etc/kubernetes/manifests/kube-apiserver.yaml: edited by hand, one-way false, ["- - --v=9" "+ - --v=2"], on [n2]`)
}

func TestNoSecretIsInAPlan(t *testing.T) {
	none, first, second := revisionOf(t, ""), revisionOf(t, compiletest.SecretsEverywhere("1")), revisionOf(t, compiletest.SecretsEverywhere("2"))
	for name, p := range map[string]*plan.Plan{"added": planFor(none, first, nil), "rotated": planFor(first, second, nil), "removed": planFor(second, none, nil)} {
		if shown := text(p) + asJSON(p); compiletest.Leaks(shown) || !strings.Contains(shown, "/etc/token") {
			t.Errorf("%s:\n%s", name, shown)
		}
	}
}
