package clustertest

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/plan"
	"slipway/internal/effect"
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
)

// The data of workloads: claims, their volumes, and the garbage collector that takes them along.

// datum is what a workload has written to a claim's volume.
type datum struct {
	// node has it on its disk, in dir. It is empty for a volume on the network.
	node, dir string
	// mount is the unit of the one that it was written to, if any.
	mount string
}

// Store gives a claim a volume with data. With a node, that is a directory of it, as local-path makes one.
// owner, as in "Database orders", may be empty.
func (w *World) Store(namespace, claim, node, owner string) {
	w.StoreIn(paths.VolumeDir, namespace, claim, node, owner)
}

// StoreIn is Store with another path for the node's volumes.
func (w *World) StoreIn(dir, namespace, claim, node, owner string) {
	w.do(func() {
		name := "pvc-" + claim
		made := parse("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %s, name: %s}, spec: {volumeName: %s}}", namespace, claim, name)
		made = w.objects[made.key()].merged(made).clone()
		if kind, ownerName, isOwned := strings.Cut(owner, " "); isOwned {
			made = ownedBy(made, w.objects[objectKey{kind, namespace, ownerName}])
		}
		volume := parse(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s, annotations: {pv.kubernetes.io/provisioned-by: sim}},
  spec: {persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: %s, name: %s, uid: %s}}}`, name, namespace, claim, w.put(made).meta().GetUID())
		if node != "" {
			volume = volume.merged(parse(`{kind: PersistentVolume, spec: {local: {path: %s/%s}, nodeAffinity: {required: {nodeSelectorTerms:
  [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%s]}]}]}}}}`, dir, name, node))
		}
		w.put(volume)
		w.data[made.key()] = datum{node, dir, w.machines[node].mountOver(dir)}
	})
}

// HasData reports whether a claim still has what Store gave it.
func (w *World) HasData(namespace, claim string) (has bool) {
	w.do(func() { _, has = w.data[objectKey{"PersistentVolumeClaim", namespace, claim}] })
	return has
}

func ownedBy(o, owner object) object {
	return o.merged(map[string]any{"metadata": map[string]any{"ownerReferences": []any{map[string]any{
		"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.key().name, "uid": owner.at("metadata", "uid")}}}})
}

// collect deletes an object, and all that Kubernetes deletes with it.
func (w *World) collect(key objectKey) {
	gone := w.objects[key]
	w.remove(key)
	switch key.kind {
	case "Pod", "Node", "Secret": // They own nothing here, and are deleted often.
		return
	case "PersistentVolumeClaim":
		w.loseClaim(w.command.plan, key)
		w.remove(objectKey{"PersistentVolume", "", fmt.Sprint(gone.at("spec", "volumeName"))})
	}
	for _, other := range slices.Collect(maps.Keys(w.objects)) {
		isHeld := (key.kind == "Namespace" && other.namespace == key.name) ||
			(key.kind == "CustomResourceDefinition" && other.kind == gone.at("spec", "names", "kind"))
		isOwned := slices.ContainsFunc(w.objects[other].meta().GetOwnerReferences(), func(owner meta.OwnerReference) bool {
			return owner.UID == gone.meta().GetUID()
		})
		if isHeld && w.objects[other] != nil && other.kind != "PersistentVolumeClaim" && w.objects[other].meta().GetOwnerReferences() == nil {
			w.lose(w.command.plan, other.String())
		}
		if (isHeld || isOwned) && w.objects[other] != nil {
			w.collect(other)
		}
	}
}

// runStorage plays the retention policy of a StatefulSet that has been written.
func (w *World) runStorage(set object) {
	if set["kind"] != "StatefulSet" {
		return
	}
	policy := func(when string) any { return set.at("spec", "persistentVolumeClaimRetentionPolicy", when) }
	for _, claim := range w.list("PersistentVolumeClaim", set.key().namespace) {
		suffix, isOfSet := strings.CutPrefix(claim.key().name, "data-"+set.key().name+"-")
		ordinal, _ := strconv.ParseInt(suffix, 10, 64)
		switch replicas, _ := set.at("spec", "replicas").(int64); {
		case isOfSet && ordinal >= replicas && policy("whenScaled") == "Delete":
			w.collect(claim.key())
		case isOfSet && policy("whenDeleted") == "Delete":
			w.put(ownedBy(claim, set))
		}
	}
}

func (w *World) loseClaim(p *plan.Plan, key objectKey) {
	if stored, hasData := w.data[key]; hasData {
		delete(w.data, key)
		w.lose(p, key.String(), "the data of claim "+key.namespace+"/"+key.name, "any volume of "+stored.node)
	}
}

// loseDisk takes what a node holds outside a directory. With "", that is all.
func (w *World) loseDisk(node, kept string) {
	for key, stored := range w.data {
		if stored.node == node && (kept == "" || !paths.Within(stored.dir, kept)) {
			w.loseClaim(w.command.plan, key)
		}
	}
}

// mountOver returns the unit of the innermost mount that a directory lies on.
func (m *machine) mountOver(dir string) string {
	for ; m != nil && dir != "/"; dir = path.Dir(dir) {
		if file, isMounted := m.current.File(path.Join(paths.UserUnitDir, systemd.MountName(dir))); isMounted {
			return string(file.Content)
		}
	}
	return ""
}

// remount takes the data that a node's new Revision hides.
func (w *World) remount(m *machine, p *plan.Plan) {
	for key, stored := range w.data {
		if stored.node == m.Name && stored.mount != m.mountOver(stored.dir) {
			w.loseClaim(p, key)
		}
	}
}

// lose is the rule for all data that goes, whatever the step or the command: the plan names it, by one of its names, and the user has allowed that.
func (w *World) lose(p *plan.Plan, names ...string) {
	w.demand(p, "the loss of "+names[0], func(step plan.Step) bool {
		return slices.ContainsFunc(step.Changes, func(line effect.Effect) bool { return line.LosesData && slices.Contains(names, line.What) })
	})
	if !w.allowed[p] {
		w.violate("the user did not allow the loss of %s", names[0])
	}
}
