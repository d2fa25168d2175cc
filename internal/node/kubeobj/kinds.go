package kubeobj

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// These kinds are named as KindOf returns them.
const (
	NamespaceKind   = "Namespace"
	CRDKind         = "CustomResourceDefinition.apiextensions.k8s.io"
	ClaimKind       = "PersistentVolumeClaim"
	VolumeKind      = "PersistentVolume"
	PodKind         = "Pod"
	DeploymentKind  = "Deployment.apps"
	DaemonSetKind   = "DaemonSet.apps"
	StatefulSetKind = "StatefulSet.apps"
	JobKind         = "Job.batch"
)

// KindOf includes the group, as in "Deployment.apps": a custom kind may share a built-in one's name.
func KindOf(object *unstructured.Unstructured) string {
	return object.GroupVersionKind().GroupKind().String()
}

// HoldsData reports whether an object is one that stores data, or that other objects lie in.
func HoldsData(object *unstructured.Unstructured) bool {
	return slices.Contains([]string{NamespaceKind, CRDKind, ClaimKind, VolumeKind}, KindOf(object))
}

// IsNetworkPolicy reports whether an object is one of Kubernetes' own.
func IsNetworkPolicy(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().GroupKind().String() == "NetworkPolicy.networking.k8s.io"
}

// RunsPods reports whether an object is a pod, or makes some.
func RunsPods(object *unstructured.Unstructured) bool {
	return slices.Contains([]string{PodKind, DeploymentKind, DaemonSetKind, StatefulSetKind, JobKind,
		"ReplicationController", "ReplicaSet.apps", "CronJob.batch"}, KindOf(object))
}

// ownGroups are the API groups that Kubernetes itself serves.
var ownGroups = []string{"", "apps", "autoscaling", "batch", "policy", "admissionregistration.k8s.io", "apiextensions.k8s.io",
	"apiregistration.k8s.io", "certificates.k8s.io", "coordination.k8s.io", "discovery.k8s.io", "events.k8s.io",
	"flowcontrol.apiserver.k8s.io", "networking.k8s.io", "node.k8s.io", "rbac.authorization.k8s.io", "resource.k8s.io",
	"scheduling.k8s.io", "storage.k8s.io"}

// IsCustom reports whether an object's kind is not Kubernetes' own, so that only its controller knows what deleting it does.
func IsCustom(object *unstructured.Unstructured) bool {
	return !slices.Contains(ownGroups, object.GroupVersionKind().Group)
}

// DefinedKind returns the kind that a CRD defines, as KindOf names it; "" for any other object.
func DefinedKind(crd *unstructured.Unstructured) string {
	if KindOf(crd) != CRDKind {
		return ""
	}
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return kind + "." + group
}
