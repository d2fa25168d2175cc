package payload

import (
	"context"
	"slices"
	"strings"

	core "k8s.io/api/core/v1"
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/keyring"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// Secrets keeps each payload as a signed Secret. A Role for each pool lets its nodes read them.
type Secrets struct{ *client.Client }

func roleName(pool string) string { return "pool-" + pool }

// Objects returns the Secret that carries a Revision, and the rights to read it and the pool's others.
func Objects(key protocol.SigningKey, r *revision.Revision, readers []string, others ...string) ([]*unstructured.Unstructured, error) {
	data, err := key.SignPayload(r)
	if err != nil {
		return nil, err
	}
	var users, names []string
	for _, node := range readers {
		users = append(users, kubeobj.NodeUserPrefix+node)
	}
	for _, id := range append([]string{r.ID}, others...) {
		names = append(names, protocol.PayloadName(r.Pool, id))
	}
	secret := &core.Secret{TypeMeta: meta.TypeMeta{APIVersion: "v1", Kind: "Secret"}, Data: data,
		ObjectMeta: meta.ObjectMeta{Name: names[0], Namespace: protocol.Namespace, Labels: map[string]string{protocol.PoolLabel: r.Pool}}}
	rule := rbac.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: names, Verbs: []string{"get"}}
	return append([]*unstructured.Unstructured{kubeobj.Unstructured(secret)},
		kubeobj.Grant(protocol.Namespace, roleName(r.Pool), kubeobj.Subjects(rbac.UserKind, users...), rule)...), nil
}

// Put implements Store.
func (s Secrets) Put(ctx context.Context, r *revision.Revision, readers []string, others ...string) error {
	objects, err := Objects(s.SigningKey(), r, readers, others...)
	if err != nil {
		return err
	}
	api, err := s.Objects(ctx)
	if err != nil {
		return err
	}
	apply := func(object *unstructured.Unstructured) error {
		_, err := api.Apply(ctx, object, false)
		return err
	}
	// The Secret goes first, as the rights of a pool that is gone are found through it.
	if err := apply(objects[0]); err != nil {
		return err
	}
	return rollout.Each(objects[1:], apply)
}

// Get implements Store. The CLI sends what it gets to a node, so it too demands the signature.
func (s Secrets) Get(ctx context.Context, pool, id string) (*revision.Revision, error) {
	api, err := s.API(ctx)
	if err != nil {
		return nil, err
	}
	secret, err := api.Core.Secrets(protocol.Namespace).Get(ctx, protocol.PayloadName(pool, id), meta.GetOptions{})
	if err != nil {
		return nil, err
	}
	r, err := s.Record().OrderKey.VerifyPayload(id, secret.Data)
	// A stage of a rotation that was interrupted may have signed it anew.
	for _, other := range s.Record().Keyring[keyring.ServiceAccount].Keys() {
		if public := protocol.PublicKey(other.Public[keyring.OrderKey]); err != nil && public != nil {
			r, err = public.VerifyPayload(id, secret.Data)
		}
	}
	return r, err
}

// List implements Store.
func (s Secrets) List(ctx context.Context) ([]live.Payload, error) {
	api, err := s.Objects(ctx)
	if err != nil {
		return nil, err
	}
	secrets, err := api.Client.Core.Secrets(protocol.Namespace).List(ctx, meta.ListOptions{LabelSelector: protocol.PoolLabel})
	if err != nil {
		return nil, err
	}
	roles, err := byName[rbac.Role](ctx, api, "Role")
	if err != nil {
		return nil, err
	}
	bindings, err := byName[rbac.RoleBinding](ctx, api, "RoleBinding")
	if err != nil {
		return nil, err
	}
	var payloads []live.Payload
	for _, secret := range secrets.Items {
		pool := secret.Labels[protocol.PoolLabel]
		p := live.Payload{Pool: pool, ID: strings.TrimPrefix(secret.Name, protocol.PayloadName(pool, ""))}
		p.Revision, _ = s.Record().OrderKey.VerifyPayload(p.ID, secret.Data) // One that does not verify is stored again, or removed.
		rules := roles[roleName(pool)].Rules
		if len(rules) == 1 && slices.Contains(rules[0].ResourceNames, secret.Name) {
			for _, subject := range bindings[roleName(pool)].Subjects {
				p.Readers = append(p.Readers, strings.TrimPrefix(subject.Name, kubeobj.NodeUserPrefix))
			}
			slices.Sort(p.Readers)
		}
		payloads = append(payloads, p)
	}
	return payloads, nil
}

func byName[T any](ctx context.Context, api *kube.Objects, kind string) (map[string]T, error) {
	objects, err := api.List(ctx, rbac.SchemeGroupVersion.String(), kind, protocol.Namespace, meta.ListOptions{})
	if err != nil {
		return nil, err
	}
	typed := map[string]T{}
	for _, object := range objects {
		var value T
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &value); err != nil {
			return nil, err
		}
		typed[object.GetName()] = value
	}
	return typed, nil
}

// Remove implements Store.
func (s Secrets) Remove(ctx context.Context, pool, id string) error {
	api, err := s.API(ctx)
	if err != nil {
		return err
	}
	return kube.IgnoreNotFound(api.Core.Secrets(protocol.Namespace).Delete(ctx, protocol.PayloadName(pool, id), meta.DeleteOptions{}))
}

// Revoke removes the rights of a pool that is gone.
func (s Secrets) Revoke(ctx context.Context, pool string) error {
	api, err := s.Objects(ctx)
	if err != nil {
		return err
	}
	return rollout.Each(kubeobj.Grant(protocol.Namespace, roleName(pool), nil), func(object *unstructured.Unstructured) error {
		return api.Delete(ctx, object)
	})
}
