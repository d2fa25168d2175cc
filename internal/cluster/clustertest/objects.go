package clustertest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"slipway/internal/node/protocol"
)

// object is one in etcd. It is never changed once it is stored.
type object map[string]any

type objectKey struct{ kind, namespace, name string }

func nodeKey(name string) objectKey { return objectKey{"Node", "", name} }

func (k objectKey) String() string {
	return k.kind + " " + strings.TrimPrefix(k.namespace+"/"+k.name, "/")
}

func parse(format string, args ...any) object {
	var parsed unstructured.Unstructured
	data, err := yaml.YAMLToJSON(fmt.Appendf(nil, format, args...))
	if err := cmp.Or(err, parsed.UnmarshalJSON(data)); err != nil {
		panic(err)
	}
	return parsed.Object
}

func (o object) meta() *unstructured.Unstructured { return &unstructured.Unstructured{Object: o} }
func (o object) key() objectKey {
	return objectKey{o.meta().GetKind(), o.meta().GetNamespace(), o.meta().GetName()}
}
func (o object) clone() object                  { return runtime.DeepCopyJSON(o) }
func (o object) annotations() map[string]string { return o.meta().GetAnnotations() }

func (o object) at(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o, path...)
	return value
}

func (o object) data() map[string][]byte {
	encoded, _, _ := unstructured.NestedStringMap(o, "data")
	data := map[string][]byte{}
	for key, text := range encoded {
		data[key], _ = base64.StdEncoding.DecodeString(text)
	}
	return data
}

// merged returns a copy with a JSON merge patch applied.
func (o object) merged(patch map[string]any) object {
	next := maps.Collect(maps.All(o))
	for key, value := range patch {
		inner, _ := next[key].(map[string]any)
		switch value := value.(type) {
		case nil:
			delete(next, key)
		case map[string]any:
			next[key] = map[string]any(object(inner).merged(value))
		default:
			next[key] = value
		}
	}
	return next
}

// put stores an object, if it differs.
func (w *World) put(o object) object {
	key := o.key()
	if reflect.DeepEqual(w.objects[key], o) {
		return o
	}
	w.serial++
	uid := cmp.Or(string(w.objects[key].meta().GetUID()), string(o.meta().GetUID()), fmt.Sprint("uid-", w.serial))
	o = o.merged(map[string]any{"metadata": map[string]any{"resourceVersion": fmt.Sprint(w.serial), "uid": uid}})
	w.objects[key] = o
	w.tell("MODIFIED", o)
	return o
}

func (w *World) remove(key objectKey) {
	if o := w.objects[key]; o != nil {
		delete(w.objects, key)
		w.tell("DELETED", o)
	}
}

func (w *World) list(kind, namespace string) (found []object) {
	for key, o := range w.objects {
		if key.kind == kind && (namespace == "" || key.namespace == namespace) {
			found = append(found, o)
		}
	}
	slices.SortFunc(found, func(a, b object) int { return cmp.Compare(a.meta().GetName(), b.meta().GetName()) })
	return found
}

func (w *World) startAPI() {
	for _, name := range []string{"default", "kube-system"} {
		if w.objects[objectKey{"Namespace", "", name}] == nil {
			w.put(parse("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name))
		}
	}
}

// mayRead is RBAC, for a node and a payload's Secret.
func (w *World) mayRead(node, pool, secret string) bool {
	role, binding := w.objects[objectKey{"Role", protocol.Namespace, "pool-" + pool}], w.objects[objectKey{"RoleBinding", protocol.Namespace, "pool-" + pool}]
	return strings.Contains(fmt.Sprint(role["rules"]), secret) && slices.ContainsFunc(strings.Fields(fmt.Sprint(binding["subjects"])), func(word string) bool {
		return strings.TrimRight(word, "]") == "name:system:node:"+node
	})
}

var webPod = parse("{apiVersion: v1, kind: Pod, metadata: {namespace: default, ownerReferences: [{kind: ReplicaSet, name: web, controller: true}]}}")

func podKey(node string) objectKey { return objectKey{"Pod", "default", "web-" + node} }

func (w *World) isCordoned(node string) bool {
	return w.objects[nodeKey(node)].at("spec", "unschedulable") == true
}

// runKubelets also plays the controllers: each node that can have one has a pod.
func (w *World) runKubelets() {
	if !w.apiIsUp() {
		return
	}
	for _, m := range w.sortedMachines() {
		if w.votes(m) {
			m.missedSince = nil
		}
		if !m.registered && m.facts.Joined && m.isUp() && w.findsAPI(m) {
			m.registered = true
			if w.objects[nodeKey(m.Name)] == nil {
				labels, _ := json.Marshal(m.identity.Labels)
				w.put(parse("{apiVersion: v1, kind: Node, metadata: {name: %s, labels: %s}}", m.Name, labels))
			}
		}
	}
	for _, node := range w.list("Node", "") {
		name := node.meta().GetName()
		m := w.machines[name]
		isReady := m != nil && m.isUp() && m.facts.Joined && !m.steppedDown && !m.expired && w.findsAPI(m)
		if m != nil && time.Now().Before(m.readyUntil) {
			continue
		}
		w.updateStatus(node, m, isReady)
		if m == nil {
			w.remove(podKey(name))
		} else if isReady && !w.isCordoned(name) && w.objects[podKey(name)] == nil {
			w.put(webPod.merged(map[string]any{"metadata": map[string]any{"name": podKey(name).name}, "spec": map[string]any{"nodeName": name}}))
		}
	}
}

func (w *World) updateStatus(node object, m *machine, isReady bool) {
	conditions, _ := node.at("status", "conditions").([]any)
	wasReady := len(conditions) > 0 && conditions[0].(map[string]any)["status"] == "True"
	status := func(ready string) map[string]any {
		return map[string]any{"conditions": []any{map[string]any{"type": "Ready", "status": ready}}}
	}
	if !isReady {
		if wasReady {
			w.put(node.merged(map[string]any{"status": status("Unknown")}))
		}
		return
	}
	report, _ := json.Marshal(m.report)
	if wasReady && node.at("metadata", "annotations", protocol.ReportAnnotation) == string(report) && node.at("status", "nodeInfo", "bootID") == m.bootID() {
		return
	}
	annotations := map[string]any{}
	for name, text := range reportKey.SignReport(m.Name, m.report) {
		annotations[name] = text
	}
	patch := map[string]any{"status": status("True"), "metadata": map[string]any{"annotations": annotations}}
	w.put(node.merged(patch).merged(map[string]any{"status": map[string]any{"nodeInfo": map[string]any{"bootID": m.bootID()}}}))
}

// runController makes a workload ready at once. Its pods are on no node, so no drain moves them.
func (w *World) runController(o object) object {
	key := o.key()
	replicas, isSet := o.at("spec", "replicas").(int64)
	if !isSet {
		replicas = 1 // The API server's default.
	}
	switch key.kind {
	case "DaemonSet":
		o["status"] = map[string]any{"observedGeneration": int64(1), "desiredNumberScheduled": int64(0), "currentNumberScheduled": int64(0),
			"updatedNumberScheduled": int64(0), "numberAvailable": int64(0), "numberReady": int64(0)}
		o.meta().SetGeneration(1)
	case "StatefulSet":
		o["status"] = map[string]any{"replicas": replicas, "readyReplicas": replicas, "currentReplicas": replicas, "updatedReplicas": replicas}
	case "Deployment":
		o["status"] = map[string]any{"replicas": replicas, "updatedReplicas": replicas, "readyReplicas": replicas, "availableReplicas": replicas,
			"conditions": []any{map[string]any{"type": "Available", "status": "True"}}}
		for i := range replicas {
			pod := parse(`{apiVersion: v1, kind: Pod, status: {phase: Running, conditions: [{type: Ready, status: "True"}]},
  metadata: {name: %[1]s-%[2]d, namespace: %[3]s, ownerReferences: [{kind: ReplicaSet, name: %[1]s-, controller: true}]}}`, key.name, i, key.namespace)
			if w.objects[pod.key()] == nil {
				w.put(pod.merged(map[string]any{"metadata": map[string]any{"labels": o.at("spec", "selector", "matchLabels")}}))
			}
		}
	}
	return o
}
