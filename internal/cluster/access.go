package cluster

import (
	"context"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

func kindOf(apiVersion, kind string) meta.TypeMeta {
	return meta.TypeMeta{APIVersion: apiVersion, Kind: kind}
}

func rbacKind(kind string) meta.TypeMeta { return kindOf(rbac.SchemeGroupVersion.String(), kind) }

// readerOf lets subjects read the named objects of a namespace, and no others.
func readerOf(namespace, name, resource string, objects, verbs []string, subjects []rbac.Subject) []runtime.Object {
	object := meta.ObjectMeta{Name: name, Namespace: namespace}
	return []runtime.Object{
		&rbac.Role{TypeMeta: rbacKind("Role"), ObjectMeta: object,
			Rules: []rbac.PolicyRule{{APIGroups: []string{""}, Resources: []string{resource}, ResourceNames: objects, Verbs: verbs}}},
		&rbac.RoleBinding{TypeMeta: rbacKind("RoleBinding"), ObjectMeta: object, Subjects: subjects, RoleRef: rbac.RoleRef{Kind: "Role", Name: name}},
	}
}

// checkRights let a node find the DNS pods, and reach its check's pod through the API server.
// No other pod runs in Slipway's namespace, and that one has no token and no volume.
func checkRights(nodes []rbac.Subject) []runtime.Object {
	role := func(namespace string, rules ...rbac.PolicyRule) []runtime.Object {
		object := meta.ObjectMeta{Name: "slipway:checks", Namespace: namespace}
		return []runtime.Object{&rbac.Role{TypeMeta: rbacKind("Role"), ObjectMeta: object, Rules: rules},
			&rbac.RoleBinding{TypeMeta: rbacKind("RoleBinding"), ObjectMeta: object, Subjects: nodes, RoleRef: rbac.RoleRef{Kind: "Role", Name: object.Name}}}
	}
	return slices.Concat(
		role(meta.NamespaceSystem, rbac.PolicyRule{APIGroups: []string{"discovery.k8s.io"}, Resources: []string{"endpointslices"}, Verbs: []string{"list"}}),
		role(protocol.Namespace,
			rbac.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods/log", "pods/proxy"}, Verbs: []string{"get"}},
			rbac.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods/exec"}, Verbs: []string{"create"}}))
}

// grantBasics gives nodes and the API server the rights that every cluster needs.
func (r *run) grantBasics(ctx context.Context) error {
	nodes := []rbac.Subject{{Kind: rbac.GroupKind, Name: "system:nodes"}}
	bind := func(name, role string, subjects []rbac.Subject) runtime.Object {
		return &rbac.ClusterRoleBinding{TypeMeta: rbacKind("ClusterRoleBinding"), ObjectMeta: meta.ObjectMeta{Name: name},
			Subjects: subjects, RoleRef: rbac.RoleRef{Kind: "ClusterRole", Name: role}}
	}
	if err := r.objects.ApplyTyped(ctx, &core.Namespace{TypeMeta: kindOf("v1", "Namespace"), ObjectMeta: meta.ObjectMeta{Name: protocol.Namespace}}); err != nil {
		return err
	}
	if r.IsHosted() {
		return r.applyAll(ctx, checkRights(nodes))
	}
	follow := []string{"get", "list", "watch"}
	return r.applyAll(ctx, append(slices.Concat(checkRights(nodes),
		readerOf(protocol.Namespace, "peers", "configmaps", []string{protocol.PeersConfigMap}, follow, nodes),
		// kubelet may ask for these before the Node authorizer has heard of their pod, and would then back off.
		readerOf(meta.NamespaceSystem, "slipway:core-addons", "configmaps", []string{versions.KubeProxy, versions.CoreDNS, "kube-root-ca.crt"}, follow, nodes)),
		bind("slipway:renew-node-certificates", "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient", nodes),
		bind("slipway:call-kubelets", "system:kubelet-api-admin", []rbac.Subject{{Kind: rbac.UserKind, Name: protocol.KubeletClient}})))
}

func (r *run) applyAll(ctx context.Context, objects []runtime.Object) error {
	return rollout.Each(objects, func(object runtime.Object) error { return r.objects.ApplyTyped(ctx, object) })
}

// publish stores a Revision where the pool's own nodes, and no others, can read it.
func (r *run) publish(ctx context.Context, pool string, payload *revision.Revision) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if r.cloud != nil {
		return r.depot.PutRevision(ctx, payload)
	}
	packed, err := payload.Pack()
	if err != nil {
		return err
	}
	var subjects []rbac.Subject
	for _, n := range r.members[pool] {
		subjects = append(subjects, rbac.Subject{Kind: rbac.UserKind, Name: "system:node:" + n.Name})
	}
	name := protocol.PayloadName(pool, payload.ID)
	secret := &core.Secret{TypeMeta: kindOf("v1", "Secret"), Data: map[string][]byte{protocol.PayloadKey: packed},
		ObjectMeta: meta.ObjectMeta{Name: name, Namespace: protocol.Namespace, Labels: map[string]string{protocol.PoolLabel: pool}}}
	return r.applyAll(ctx, append(readerOf(protocol.Namespace, "pool-"+pool, "secrets", []string{name}, []string{"get"}, subjects), secret))
}

// tidyAccess leaves each pool its current payload, and nothing of pools that are gone.
func (r *run) tidyAccess(ctx context.Context) error {
	if err := r.grantBasics(ctx); err != nil {
		return err
	}
	if r.cloud != nil {
		return r.tidyDepot(ctx)
	}
	var current []string
	for _, pool := range r.target.Pools {
		if err := r.publish(ctx, pool.Name, pool.Revision); err != nil {
			return err
		}
		current = append(current, protocol.PayloadName(pool.Name, pool.Revision.ID))
	}
	secrets := r.objects.Client.Core.Secrets(protocol.Namespace)
	stored, err := secrets.List(ctx, meta.ListOptions{LabelSelector: protocol.PoolLabel})
	if err != nil {
		return err
	}
	return rollout.Each(stored.Items, func(secret core.Secret) error {
		if slices.Contains(current, secret.Name) {
			return nil
		}
		if pool := secret.Labels[protocol.PoolLabel]; r.target.Pool(pool) == nil {
			for _, object := range readerOf(protocol.Namespace, "pool-"+pool, "", nil, nil, nil) {
				if err := r.objects.Delete(ctx, kube.Unstructured(object)); err != nil {
					return err
				}
			}
		}
		return kube.IgnoreNotFound(secrets.Delete(ctx, secret.Name, meta.DeleteOptions{}))
	})
}
