package kubeobj

import (
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// These objects spell out the API's defaults, so they equal what the API stores.

func rbacKind(kind string) meta.TypeMeta {
	return meta.TypeMeta{APIVersion: rbac.SchemeGroupVersion.String(), Kind: kind}
}

// Subjects returns users or groups, by their kind and names.
func Subjects(kind string, names ...string) []rbac.Subject {
	var subjects []rbac.Subject
	for _, name := range names {
		subjects = append(subjects, rbac.Subject{APIGroup: rbac.GroupName, Kind: kind, Name: name})
	}
	return subjects
}

// Grant returns a Role and its RoleBinding.
func Grant(namespace, name string, subjects []rbac.Subject, rules ...rbac.PolicyRule) []*unstructured.Unstructured {
	named := meta.ObjectMeta{Name: name, Namespace: namespace}
	return []*unstructured.Unstructured{
		Unstructured(&rbac.Role{TypeMeta: rbacKind("Role"), ObjectMeta: named, Rules: rules}),
		Unstructured(&rbac.RoleBinding{TypeMeta: rbacKind("RoleBinding"), ObjectMeta: named, Subjects: subjects,
			RoleRef: rbac.RoleRef{APIGroup: rbac.GroupName, Kind: "Role", Name: name}}),
	}
}

// BindClusterRole returns a ClusterRoleBinding.
func BindClusterRole(name, role string, subjects []rbac.Subject) *unstructured.Unstructured {
	return Unstructured(&rbac.ClusterRoleBinding{TypeMeta: rbacKind("ClusterRoleBinding"), ObjectMeta: meta.ObjectMeta{Name: name},
		Subjects: subjects, RoleRef: rbac.RoleRef{APIGroup: rbac.GroupName, Kind: "ClusterRole", Name: role}})
}
