package addon

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"slipway/internal/node/kubeobj"
)

type object = unstructured.Unstructured

func parse(format string, args ...any) *object {
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	o := &object{}
	if err := errors.Join(err, o.UnmarshalJSON(data)); err != nil {
		panic(err)
	}
	return o
}

// fake is an API with one Ready node. A Pod whose image is "crash" restarts every two seconds.
type fake struct {
	objects map[string]*object
	writes  []string
	began   time.Time
}

func (f *fake) Get(_ context.Context, o *object) (*object, error) {
	live := f.objects[kubeobj.Describe(o)].DeepCopy()
	if live != nil && live.GetKind() == "Pod" {
		restarts := 0
		if mappingsAt(live, "spec", "containers")[0]["image"] == "crash" {
			restarts = int(time.Since(f.began) / (2 * time.Second))
		}
		live.Object["status"] = parse(`{kind: S, status: {phase: Running, conditions: [{type: Ready, status: "True"}],
  containerStatuses: [{name: c, ready: true, restartCount: %d, lastState: {terminated: {exitCode: 3}}}]}}`, restarts).Object["status"]
	}
	if live != nil && live.GetKind() == "Job" {
		live.Object["status"] = parse(`{kind: S, status: %s}`, jobStatus[live.GetLabels()["ends"]]).Object["status"]
	}
	return live, nil
}

var jobStatus = map[string]string{
	"well":  `{completionTime: "2000-01-01T00:00:00Z", conditions: [{type: Complete, status: "True"}]}`,
	"badly": `{failed: 1, conditions: [{type: Failed, status: "True"}]}`,
	"never": `{startTime: "2000-01-01T00:00:00Z", active: 1}`,
}

func (f *fake) List(_ context.Context, _, kind, namespace string, options meta.ListOptions) (found []object, _ error) {
	selector, err := labels.Parse(options.LabelSelector)
	for _, o := range f.objects {
		if err == nil && o.GetKind() == kind && o.GetNamespace() == namespace && selector.Matches(labels.Set(o.GetLabels())) {
			found = append(found, *o.DeepCopy())
		}
	}
	return found, err
}

func (f *fake) Find(ctx context.Context, o *object) (*object, error) { return f.Get(ctx, o) }

func (f *fake) ListAll(ctx context.Context, apiVersion, kind string, options meta.ListOptions) ([]object, error) {
	return f.List(ctx, apiVersion, kind, "d", options)
}

func (f *fake) Contents(_ context.Context, namespace string) (found []object, _ error) {
	for _, o := range f.objects {
		if o.GetNamespace() == namespace {
			found = append(found, *o.DeepCopy())
		}
	}
	return found, nil
}

func (f *fake) store(verb string, o *object) (*object, error) {
	if o.GetName() == "refused" {
		return nil, apierrors.NewBadRequest("bad value hunter2")
	}
	f.writes = append(f.writes, verb+" "+o.GetName())
	o = o.DeepCopy()
	o.SetResourceVersion(fmt.Sprint(len(f.writes)))
	f.objects[kubeobj.Describe(o)] = o
	return o.DeepCopy(), nil
}

func (f *fake) Apply(_ context.Context, o *object, _ bool) (*object, error) {
	verb := "apply"
	for _, webhook := range mappingsAt(o, "webhooks") {
		verb += textAt(webhook, "failurePolicy")
	}
	return f.store(verb, o)
}

func (f *fake) Create(_ context.Context, o *object) (*object, error) {
	if f.objects[kubeobj.Describe(o)] != nil || o.GetResourceVersion() != "" {
		return nil, apierrors.NewBadRequest("cannot be created")
	}
	return f.store("create", o)
}

func (f *fake) Update(_ context.Context, o *object) (*object, error) {
	if live := f.objects[kubeobj.Describe(o)]; live == nil || live.GetResourceVersion() != o.GetResourceVersion() {
		return nil, apierrors.NewConflict(schema.GroupResource{}, o.GetName(), errors.New("stale"))
	}
	return f.store("update", o)
}

func (f *fake) Delete(_ context.Context, o *object) error {
	if f.objects[kubeobj.Describe(o)] != nil {
		f.writes = append(f.writes, "delete "+o.GetName())
	}
	delete(f.objects, kubeobj.Describe(o))
	return nil
}

func (f *fake) Log(_ context.Context, _, _ string, options *core.PodLogOptions) (string, error) {
	if !options.Previous {
		return "", nil
	}
	return "bad password hunter2\n", nil
}

func pod(image string) *object {
	return parse(`{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: d}, spec: {nodeName: n1, containers: [{name: c, image: %s}]}}`, image)
}

func TestUpdate(t *testing.T) {
	secret := parse(`{apiVersion: v1, kind: Secret, metadata: {name: pw, namespace: d}, data: {a: aHVudGVyMg==}}`)
	namespace, config := kubeobj.Reference("v1", "Namespace", "", "ns"), kubeobj.Reference("v1", "ConfigMap", "d", "config")
	hook := parse(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook},
  webhooks: [{failurePolicy: Fail, clientConfig: {service: {namespace: d, name: s}}}]}`)
	backend := []*object{kubeobj.Reference("v1", "Service", "d", "s"), parse(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice,
  metadata: {name: e, namespace: d, labels: {kubernetes.io/service-name: s}}, endpoints: [{conditions: {ready: true}}]}`)}
	stuck := parse(`{apiVersion: x.io/v1, kind: X, metadata: {name: x}, status: {conditions: [{type: Ready, status: "False", message: down}]}}`)
	const healthy = "\n  The cluster is healthy."
	for name, c := range map[string]struct {
		live, apply, prune  []*object
		isNew               bool
		interruptAfter      time.Duration
		writes, want, warns string
	}{
		"a crash restores all and hides secrets": {live: []*object{pod("good"), secret, config, namespace},
			apply: []*object{pod("crash")}, prune: []*object{config, namespace},
			writes: "apply web, delete config, create config, update config, update web, update web, verify",
			want:   "x add-on a reverted after 11s: Pod d/web keeps crashing: pod web on n1 has restarted\n    | bad password [secret]" + healthy},
		"a refusal half-way": {apply: []*object{config, kubeobj.Reference("v1", "Secret", "d", "refused")}, writes: "apply config, delete config, verify",
			want: "x add-on a reverted after 0s: Secret d/refused: the API refuses it as BadRequest" + healthy},
		"a webhook with no backend never fails closed": {apply: []*object{hook}, writes: "applyIgnore hook, delete hook, verify",
			want: "x add-on a reverted after 1m0s: ValidatingWebhookConfiguration hook is not ready: its Service d/s has no ready endpoint" + healthy},
		"a webhook comes after its backend": {apply: append([]*object{hook}, backend...), writes: "apply s, apply e, applyFail hook, verify"},
		"prunes are ordered": {live: []*object{namespace, config, hook}, prune: []*object{namespace, config, hook},
			writes: "delete hook, delete config, verify, delete ns"},
		"an unbound claim": {apply: []*object{kubeobj.Reference("v1", "PersistentVolumeClaim", "d", "c")}, writes: "apply c, verify"},
		"not ready before": {live: []*object{stuck}, apply: []*object{stuck}, writes: "apply x, verify",
			warns: "add-on a: X x was not ready before this change, and is not now: down"},
		"a new cluster restores nothing": {isNew: true, apply: []*object{stuck}, writes: "apply x", want: "x add-on a failed: X x is not ready after 5m0s: down"},
		"an interrupt restores nothing":  {interruptAfter: time.Second, apply: []*object{stuck}, writes: "apply x", want: "context deadline exceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := &fake{objects: map[string]*object{}, began: time.Now()}
				node := parse(`{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {conditions: [{type: Ready, status: "True"}]}}`)
				f.objects[kubeobj.Describe(node)] = node
				owned, warns := map[string]bool{}, ""
				for _, o := range c.live {
					f.objects[kubeobj.Describe(o)], owned[kubeobj.Describe(o)] = o.DeepCopy(), true
				}
				u := &Update{API: f, New: c.isNew, Progress: func(string) {}, Warn: func(message string) { warns += message },
					Own:    func(change Change, is bool) error { owned[kubeobj.Describe(change.Object)] = is; return nil },
					Verify: func(context.Context) error { f.writes = append(f.writes, "verify"); return nil }}
				for action, objects := range [][]*object{Apply: c.apply, Prune: c.prune} {
					for _, o := range objects {
						u.Changes = append(u.Changes, Change{Action: Action(action), Addon: "a", Object: o, Timeout: 5 * time.Minute, Owned: owned[kubeobj.Describe(o)],
							Last: Action(action) == Prune && kubeobj.HoldsData(o)})
					}
				}
				ctx := t.Context()
				if c.interruptAfter > 0 {
					var cancel func()
					ctx, cancel = context.WithTimeout(ctx, c.interruptAfter)
					defer cancel()
				}
				got := ""
				if err := u.Run(ctx); err != nil {
					got = err.Error()
				}
				if writes := strings.Join(f.writes, ", "); got != c.want || writes != c.writes || warns != c.warns {
					t.Errorf("got %q\nwrites %q\nwarnings %q", got, writes, warns)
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
