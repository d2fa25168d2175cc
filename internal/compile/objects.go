package compile

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/problem"
	"slipway/internal/resolve"
)

const systemNamespace = "kube-system"

// IsOwnAddon reports whether an add-on is Slipway's. No user's can have such a name.
func IsOwnAddon(name string) bool { return strings.HasPrefix(name, "slipway/") }

// manifestsOf turns objects of Slipway's own into those of an add-on.
func manifestsOf[T any](addon string, at problem.Place, objects []T) []resolve.Manifest {
	manifests := make([]resolve.Manifest, len(objects))
	for i, object := range objects {
		manifests[i] = resolve.Manifest{Addon: addon, At: at, Object: &unstructured.Unstructured{}}
		must(0, json.Unmarshal(toJSON(object), manifests[i].Object))
	}
	return manifests
}

func rule(group, resource string, verbs ...string) fields {
	return fields{"apiGroups": []string{group}, "resources": []string{resource}, "verbs": verbs}
}

func named(rule fields, names ...string) fields {
	rule["resourceNames"] = names
	return rule
}

// reading lets a controller watch the resources of a group.
func reading(group string, resources ...string) fields {
	return fields{"apiGroups": []string{group}, "resources": resources, "verbs": []string{"get", "list", "watch"}}
}

const rbacGroup = "rbac.authorization.k8s.io"

// grantee is a user, or a service account of kube-system.
type grantee struct{ kind, name string }

// grant returns a role and its binding: of kube-system, or with "Cluster" as scope of the whole cluster.
func (g grantee) grant(scope string, rules ...fields) []fields {
	name, subject := "slipway:"+g.name, fields{"apiGroup": rbacGroup, "kind": g.kind, "name": g.name}
	metadata := fields{"name": name}
	if scope == "" {
		metadata["namespace"] = systemNamespace
	}
	if g.kind == "ServiceAccount" {
		subject = fields{"kind": g.kind, "name": g.name, "namespace": systemNamespace}
	}
	return []fields{
		{"apiVersion": rbacGroup + "/v1", "kind": scope + "Role", "metadata": metadata, "rules": rules},
		{"apiVersion": rbacGroup + "/v1", "kind": scope + "RoleBinding", "metadata": metadata,
			"roleRef": fields{"apiGroup": rbacGroup, "kind": scope + "Role", "name": name}, "subjects": []fields{subject}},
	}
}
