package keys

import (
	"errors"
	"strings"
	"testing"

	"slipway/internal/cluster/live"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/encryption"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
)

func TestPlanAsksAboutEncryptionOnlyWhenItChanges(t *testing.T) {
	const (
		asFile   = "controlPlane: {apiServer: {files: [{name: e, flag: encryption-provider-config, from: {secretFile: e}}]}}\n"
		inVolume = "controlPlane: {node: {files: [{path: /srv/keys/e, from: {secretFile: e}}]}, " +
			"apiServer: {args: {encryption-provider-config: /keys/e}, extraVolumes: [{hostPath: /srv/keys, mountPath: /keys}]}}\n"
		byHook = "controlPlane: {apiServer: {args: {encryption-provider-config: /keys/e}, extraVolumes: [{hostPath: /keys}]}}\n"
		keyOne = "-- e --\nresources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: one, secret: YWFhYQ==}]}}]}]"
		advice = "; keep it, after the provider that is to write, and apply; once another is first, rewrite the objects of every namespace, " +
			"Slipway's own too, with `kubectl get secrets --all-namespaces -o json | kubectl replace -f -`; then drop it"
		dropped = `the aescbc key "one" is dropped, but etcd holds 1 of secrets under it` + advice
	)
	keyTwo := strings.Replace(keyOne, "one", "two", 1)
	inForce := compiletest.Compile(t, asFile+keyOne).Pools[0].Revision
	members := live.Nodes{{Machine: provider.Machine{Name: "cp-1"}, Seen: protocol.Observation{Revision: inForce.Redacted()}}}
	for name, c := range map[string]struct {
		spec, refusal, unchecked string
		failure                  error
	}{
		"unchanged":       {spec: asFile + keyOne, failure: errors.New("must not be asked")},
		"moved":           {spec: inVolume + keyOne},
		"dropped":         {spec: asFile + keyTwo, refusal: dropped},
		"moved, dropped":  {spec: inVolume + keyTwo, refusal: dropped},
		"removed":         {spec: "node: {}", refusal: dropped},
		"content unknown": {spec: byHook, unchecked: "only the nodes can read the new file"},
		"etcd is down": {spec: asFile + keyTwo, failure: errors.New("etcd does not answer"),
			refusal: "cannot change while no member can say which keys are in use (cp-1: etcd does not answer); mend that first, with the config as it was"},
	} {
		t.Run(name, func(t *testing.T) {
			ask := func(_ live.Node, question encryption.Question) (encryption.Usage, error) {
				file, _ := inForce.File("/etc/slipway/kube-apiserver/e")
				config, err := encryption.Parse(file.Content, question.Salt)
				usage := encryption.Usage{Config: config}
				if question.Scan {
					usage.Count("secrets", []byte("k8s:enc:aescbc:v1:one:x"))
				}
				return usage, errors.Join(err, c.failure)
			}
			refusals, unchecked := encryptionRefusals(members, compiletest.Compile(t, c.spec).Pools[0].Revision, ask)
			problemtest.ExpectError(t, unchecked, c.unchecked)
			if got := strings.Join(refusals, "\n"); got != c.refusal {
				t.Errorf("got  %s\nwant %s", got, c.refusal)
			}
		})
	}
}

func TestTheQuestionNamesTheGroupsOfBuiltInResources(t *testing.T) {
	question := withGroups(encryption.Question{})
	for path, want := range map[string]string{
		"deployments/a/b": "deployments.apps", "events/a/b": "events", "networkpolicies/a/b": "networkpolicies.networking.k8s.io",
	} {
		if got := question.ResourceAt(path); got != want {
			t.Errorf("%s is of %s, want %s", path, got, want)
		}
	}
}
