package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/state"
)

// Dependents finds what Kubernetes deletes along with an object. It reads the claims once, so it is for one moment.
// The plan asks it what to name, and an Update asks again just before it deletes.
type Dependents struct {
	API Reader
	// Pruned are the objects that go in any case, each by its own line of the plan.
	Pruned []state.Object

	claims []claim
	isRead bool
}

// claim is a PersistentVolumeClaim, with its owners and theirs.
type claim struct {
	*unstructured.Unstructured
	owners []*unstructured.Unstructured
}

// OfDeletion returns the claims that go with an object, and the other objects that a Namespace or a CRD still has.
func (d *Dependents) OfDeletion(ctx context.Context, live *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	found, err := d.claimsWhere(ctx, func(c claim) bool {
		isInIt := kubeobj.KindOf(live) == kubeobj.NamespaceKind && c.GetNamespace() == live.GetName()
		return isInIt || slices.ContainsFunc(c.owners, func(owner *unstructured.Unstructured) bool {
			return owner.GetUID() == live.GetUID() || kubeobj.KindOf(owner) == kubeobj.DefinedKind(live)
		})
	})
	if err != nil {
		return nil, err
	}
	contents, err := d.contentsOf(ctx, live)
	for i := range contents {
		found = append(found, &contents[i])
	}
	return slices.DeleteFunc(found, func(object *unstructured.Unstructured) bool {
		return d.isPruned(object) || object.GetDeletionTimestamp() != nil
	}), err
}

// OfChange returns the claims that a StatefulSet deletes as it shrinks from live to next.
func (d *Dependents) OfChange(ctx context.Context, live, next *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	policy := textAt(next.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
	if kubeobj.KindOf(live) != kubeobj.StatefulSetKind || policy != "Delete" {
		return nil, nil
	}
	staying := claimNames(next)
	leaving := slices.DeleteFunc(claimNames(live), func(name string) bool { return slices.Contains(staying, name) })
	if len(leaving) == 0 {
		return nil, nil
	}
	return d.claimsWhere(ctx, func(c claim) bool {
		return c.GetNamespace() == live.GetNamespace() && slices.Contains(leaving, c.GetName())
	})
}

// claimNames lists those of a StatefulSet's pods.
func claimNames(set *unstructured.Unstructured) (names []string) {
	replicas, isSet, _ := unstructured.NestedInt64(set.Object, "spec", "replicas")
	if !isSet {
		replicas = 1
	}
	for _, template := range mappingsAt(set, "spec", "volumeClaimTemplates") {
		for i := range replicas {
			ordinal := numberAt(set, "spec", "ordinals", "start") + i
			names = append(names, fmt.Sprintf("%s-%s-%d", textAt(template, "metadata", "name"), set.GetName(), ordinal))
		}
	}
	return names
}

func (d *Dependents) isPruned(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(d.Pruned, state.ObjectOf("", object).Matches)
}

// contentsOf leaves claims out, and whatever a controller has made and would make again.
func (d *Dependents) contentsOf(ctx context.Context, live *unstructured.Unstructured) ([]unstructured.Unstructured, error) {
	if kubeobj.KindOf(live) == kubeobj.NamespaceKind {
		contents, err := d.API.Contents(ctx, live.GetName())
		return slices.DeleteFunc(contents, func(object unstructured.Unstructured) bool {
			return isAutomatic(&object) || len(object.GetOwnerReferences()) > 0 || kubeobj.KindOf(&object) == kubeobj.ClaimKind
		}), err
	}
	versions := mappingsAt(live, "spec", "versions")
	served := slices.IndexFunc(versions, func(version map[string]any) bool { return version["served"] == true })
	if kubeobj.KindOf(live) != kubeobj.CRDKind || served < 0 {
		return nil, nil
	}
	apiVersion := textAt(live.Object, "spec", "group") + "/" + textAt(versions[served], "name")
	objects, err := d.API.ListAll(ctx, apiVersion, textAt(live.Object, "spec", "names", "kind"), meta.ListOptions{})
	if _, isUnknown := errors.AsType[kube.UnknownKindError](err); isUnknown {
		return nil, nil // The CRD was never established.
	}
	return slices.DeleteFunc(objects, func(object unstructured.Unstructured) bool {
		return slices.ContainsFunc(ownersOf(&object), func(owner *unstructured.Unstructured) bool {
			return kubeobj.KindOf(owner) == kubeobj.PodKind || d.isPruned(owner)
		})
	}), err
}

// isAutomatic reports whether an object is one that Kubernetes or a controller keeps in a namespace by itself.
func isAutomatic(object *unstructured.Unstructured) bool {
	switch kubeobj.KindOf(object) {
	case "Event", "Event.events.k8s.io", "Endpoints", "Lease.coordination.k8s.io":
		return true
	case "ServiceAccount":
		return object.GetName() == "default"
	case "ConfigMap":
		return object.GetName() == "kube-root-ca.crt"
	default:
		return false
	}
}

func (d *Dependents) claimsWhere(ctx context.Context, keep func(claim) bool) (found []*unstructured.Unstructured, _ error) {
	if !d.isRead {
		if err := d.readClaims(ctx); err != nil {
			return nil, err
		}
	}
	for _, c := range d.claims {
		if keep(c) {
			found = append(found, c.Unstructured)
		}
	}
	return found, nil
}

func (d *Dependents) readClaims(ctx context.Context) error {
	listed, err := d.API.ListAll(ctx, "v1", kubeobj.ClaimKind, meta.ListOptions{})
	if err != nil {
		return err
	}
	claims, read := make([]claim, len(listed)), map[types.UID]*unstructured.Unstructured{}
	for i := range listed {
		claims[i].Unstructured = &listed[i]
		if claims[i].owners, err = d.ancestorsOf(ctx, &listed[i], read); err != nil {
			return err
		}
	}
	d.claims, d.isRead = claims, true
	return nil
}

// ancestorsOf does not follow a pod: its claim is an ephemeral volume, which is meant to end with it.
func (d *Dependents) ancestorsOf(ctx context.Context, object *unstructured.Unstructured,
	read map[types.UID]*unstructured.Unstructured) (ancestors []*unstructured.Unstructured, err error) {
	for due := ownersOf(object); len(due) > 0; due = due[1:] {
		owner := due[0]
		isListed := slices.ContainsFunc(ancestors, func(known *unstructured.Unstructured) bool { return known.GetUID() == owner.GetUID() })
		if isListed || kubeobj.KindOf(owner) == kubeobj.PodKind {
			continue
		}
		if _, isRead := read[owner.GetUID()]; !isRead {
			if read[owner.GetUID()], err = d.API.Find(ctx, owner); err != nil {
				return nil, err
			}
		}
		ancestors = append(ancestors, owner)
		if live := read[owner.GetUID()]; live != nil {
			due = append(due, ownersOf(live)...)
		}
	}
	return ancestors, nil
}

func ownersOf(object *unstructured.Unstructured) (owners []*unstructured.Unstructured) {
	for _, reference := range object.GetOwnerReferences() {
		owner := kubeobj.Reference(reference.APIVersion, reference.Kind, object.GetNamespace(), reference.Name)
		owner.SetUID(reference.UID)
		owners = append(owners, owner)
	}
	return owners
}
