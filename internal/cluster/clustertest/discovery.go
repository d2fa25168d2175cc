package clustertest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// kinds lists what the API serves, by group and version. A star marks a kind that has no namespace.
var kinds = map[string]string{
	"v1":                              "*Node *Namespace *PersistentVolume PersistentVolumeClaim Pod Secret ConfigMap Service ServiceAccount Event",
	"apps/v1":                         "Deployment DaemonSet StatefulSet",
	"networking.k8s.io/v1":            "NetworkPolicy",
	"storage.k8s.io/v1":               "*StorageClass",
	"policy/v1":                       "PodDisruptionBudget",
	"discovery.k8s.io/v1":             "EndpointSlice",
	"rbac.authorization.k8s.io/v1":    "Role RoleBinding *ClusterRole *ClusterRoleBinding",
	"apiextensions.k8s.io/v1":         "*CustomResourceDefinition",
	"karpenter.sh/v1":                 "*NodePool",
	"karpenter.k8s.aws/v1":            "*EC2NodeClass",
	"admissionregistration.k8s.io/v1": "*ValidatingWebhookConfiguration *ValidatingAdmissionPolicy *ValidatingAdmissionPolicyBinding",
}

// served returns kinds, with those of the CRDs that are stored.
func (w *World) served() map[string]string {
	served := maps.Clone(kinds)
	for _, crd := range w.list("CustomResourceDefinition", "") {
		for _, version := range crd.at("spec", "versions").([]any) {
			if version := object(version.(map[string]any)); version["served"] == true {
				served[fmt.Sprint(crd.at("spec", "group"), "/", version["name"])] += fmt.Sprint(" ", crd.at("spec", "names", "kind"))
			}
		}
	}
	return served
}

// apiGroups answers for /apis.
func (w *World) apiGroups() (list meta.APIGroupList) {
	for _, groupVersion := range slices.Sorted(maps.Keys(w.served())) {
		name, version, hasName := strings.Cut(groupVersion, "/")
		if !hasName {
			continue
		}
		if last := len(list.Groups) - 1; last < 0 || list.Groups[last].Name != name {
			list.Groups = append(list.Groups, meta.APIGroup{Name: name})
		}
		group := &list.Groups[len(list.Groups)-1]
		group.Versions = append(group.Versions, meta.GroupVersionForDiscovery{GroupVersion: groupVersion, Version: version})
	}
	return list
}

// discover answers a request that is about no kind.
func (w *World) discover(r request) (any, error) {
	groups := w.apiGroups()
	switch i := slices.IndexFunc(groups.Groups, func(g meta.APIGroup) bool { return "/apis/"+g.Name == r.URL.Path }); {
	case r.URL.Path == "/apis":
		groups.TypeMeta = meta.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}
		return groups, nil
	case i >= 0:
		groups.Groups[i].TypeMeta = meta.TypeMeta{APIVersion: "v1", Kind: "APIGroup"}
		return groups.Groups[i], nil
	case r.URL.Path == "/readyz" || (r.resource == "" && w.served()[r.groupVersion] != ""):
		return meta.APIResourceList{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, APIResources: w.resourcesOf(r.groupVersion)}, nil
	default:
		return nil, notFound(r.objectKey)
	}
}

var plural = strings.NewReplacer("sss", "sses", "ys", "ies")

func (w *World) resourcesOf(groupVersion string) (resources []meta.APIResource) {
	words := kinds[groupVersion]
	if words == "" {
		words = w.served()[groupVersion]
	}
	for word := range strings.FieldsSeq(words) {
		kind, isGlobal := strings.CutPrefix(word, "*")
		resources = append(resources, meta.APIResource{Name: plural.Replace(strings.ToLower(kind) + "s"), Kind: kind, Namespaced: !isGlobal,
			Verbs: []string{"list", "delete"}})
	}
	return resources
}
