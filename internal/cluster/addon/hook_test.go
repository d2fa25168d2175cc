package addon

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"slipway/internal/node/kubeobj"
)

func job(name, ends, policy, spec string) *object {
	return parse(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: d, labels: {ends: %s},
  annotations: {helm.sh/hook-delete-policy: "%s"}}, spec: {%s}}`, name, ends, policy, spec)
}

func TestHooks(t *testing.T) {
	config, record := kubeobj.Reference("v1", "ConfigMap", "d", "config"), kubeobj.Reference("v1", "Secret", "d", "record")
	const reverted = "\n  The cluster is healthy.\n  What these hooks did is not undone: "
	for name, c := range map[string]struct {
		live, pre, post []*object
		writes, want    string
	}{
		"they run in order, and the record comes last": {pre: []*object{job("a", "well", "hook-succeeded", ""), job("b", "well", "", "")}, post: []*object{job("c", "well", "", "")},
			writes: "apply a, apply b, delete a, apply config, apply c, verify, apply record"},
		"the last run makes room": {live: []*object{job("a", "badly", "", "")}, pre: []*object{job("a", "well", "", "")},
			writes: "delete a, apply a, apply config, verify, apply record"},
		"one hook in both phases": {pre: []*object{job("a", "well", "", "")}, post: []*object{job("a", "well", "", "")},
			writes: "apply a, apply config, delete a, apply a, verify, apply record"},
		"a time to live begins once the end was seen": {pre: []*object{job("a", "well", "", "ttlSecondsAfterFinished: 0")},
			writes: "apply a, apply a, apply config, verify, apply record"},
		"a failure before keeps the objects out, and no old run returns": {live: []*object{job("a", "well", "", "")}, pre: []*object{job("a", "badly", "", "")},
			writes: "delete a, apply a, delete a, verify", want: "x add-on x reverted after 0s: Job d/a has failed: Job Failed. failed: 1/1" + reverted + "Job d/a."},
		"one that never ends takes the objects back": {post: []*object{job("c", "never", "", "")},
			writes: "apply config, apply c, delete c, delete config, verify", want: "x add-on x reverted after 1m0s: Job d/c has not ended after 1m0s: no pod of it runs" + reverted + "Job d/c."},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, owned := &fake{objects: map[string]*object{}}, map[string]bool{}
				for _, o := range c.live {
					f.objects[kubeobj.Describe(o)], owned[kubeobj.Describe(o)] = o.DeepCopy(), true
				}
				u := &Update{API: f, Progress: func(string) {}, Warn: func(string) {},
					Own:     func(change Change, is bool) error { owned[kubeobj.Describe(change.Object)] = is; return nil },
					Verify:  func(context.Context) error { f.writes = append(f.writes, "verify"); return nil },
					Changes: []Change{{Addon: "x", Object: record, Stage: 1, Last: true}, {Addon: "x", Object: config, Stage: 1}}}
				for stage, hooks := range [][]*object{0: c.pre, 2: c.post} {
					for _, o := range hooks {
						u.Changes = append(u.Changes, Change{Action: Hook, Addon: "x", Object: o, Stage: stage, Timeout: time.Minute, Owned: owned[kubeobj.Describe(o)]})
					}
				}
				got := ""
				if err := u.Run(t.Context()); err != nil {
					got = err.Error()
				}
				if writes := strings.Join(f.writes, ", "); got != c.want || writes != c.writes {
					t.Errorf("got %q\nwrites %q", got, writes)
				}
				for name, is := range owned {
					if is != (f.objects[name] != nil) {
						t.Errorf("the inventory is wrong about %s", name)
					}
				}
			})
		})
	}
}
