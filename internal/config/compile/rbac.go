package compile

const systemNamespace = "kube-system"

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
