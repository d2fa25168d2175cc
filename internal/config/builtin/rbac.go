package builtin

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

// grantee is a user, a group or a service account. Its roles lie in its namespace.
type grantee struct{ kind, name, namespace string }

// grant returns a role and its binding: of the namespace, or with "Cluster" as scope of the whole cluster.
func (g grantee) grant(scope string, rules ...fields) []fields {
	return g.grantAs("slipway:"+g.name, scope, rules...)
}

func (g grantee) grantAs(name, scope string, rules ...fields) []fields {
	return []fields{{"apiVersion": rbacGroup + "/v1", "kind": scope + "Role", "metadata": g.metadata(name, scope), "rules": rules}, g.bind(scope, name, name)}
}

// bind returns the binding called name, to a role that exists.
func (g grantee) bind(scope, role, name string) fields {
	subject := fields{"apiGroup": rbacGroup, "kind": g.kind, "name": g.name}
	if g.kind == "ServiceAccount" {
		subject = fields{"kind": g.kind, "name": g.name, "namespace": g.namespace}
	}
	return fields{"apiVersion": rbacGroup + "/v1", "kind": scope + "RoleBinding", "metadata": g.metadata(name, scope),
		"roleRef": fields{"apiGroup": rbacGroup, "kind": scope + "Role", "name": role}, "subjects": []fields{subject}}
}

func (g grantee) metadata(name, scope string) fields {
	if scope == "" {
		return fields{"name": name, "namespace": g.namespace}
	}
	return fields{"name": name}
}
