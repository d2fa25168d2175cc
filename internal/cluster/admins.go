package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/observe"
	"slipway/internal/node/kubeobj"
	"slipway/internal/state"
)

// Admin is one kubeconfig of an administrator. Its certificate has a group that no other has, and a binding gives that its rights.
type Admin struct {
	Holder  string    `json:"holder"`
	Binding string    `json:"binding"`
	Expires time.Time `json:"expires"`
}

const (
	adminLabel        = "slipway/admin"
	holderAnnotation  = "slipway/holder"
	expiresAnnotation = "slipway/expires"
)

// NewAdmin returns one that has no rights yet. Its Binding is its group too.
func NewAdmin(holder string, lifetime time.Duration) Admin {
	return Admin{Holder: holder, Binding: "slipway:admin:" + strings.ToLower(rand.Text()[:12]), Expires: time.Now().Add(lifetime).UTC().Truncate(time.Second)}
}

// Grant makes an administrator's binding, and removes those that have run out.
func (c *Cluster) Grant(ctx context.Context, admin Admin) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	api, err := c.client.Objects(ctx)
	if err != nil {
		return err
	}
	binding := kubeobj.BindClusterRole(admin.Binding, "cluster-admin", kubeobj.Subjects(rbac.GroupKind, admin.Binding))
	binding.SetLabels(map[string]string{adminLabel: "true"})
	binding.SetAnnotations(map[string]string{holderAnnotation: admin.Holder, expiresAnnotation: admin.Expires.Format(time.RFC3339)})
	if _, err := api.Create(ctx, binding); err != nil {
		return err
	}
	admins, _ := c.Admins(ctx) // One that has run out lets nobody in, so the next time will do.
	_ = c.unbind(ctx, slices.DeleteFunc(admins, func(other Admin) bool { return time.Since(other.Expires) < time.Hour }))
	return nil
}

// Admins lists those whose binding exists, by holder.
func (c *Cluster) Admins(ctx context.Context) ([]Admin, error) {
	api, err := c.client.Objects(ctx)
	if err != nil {
		return nil, err
	}
	bindings, err := api.List(ctx, rbac.SchemeGroupVersion.String(), "ClusterRoleBinding", "", meta.ListOptions{LabelSelector: adminLabel})
	admins := []Admin{}
	for _, binding := range bindings {
		admin := Admin{Holder: binding.GetAnnotations()[holderAnnotation], Binding: binding.GetName()}
		if admin.Expires.UnmarshalText([]byte(binding.GetAnnotations()[expiresAnnotation])) == nil {
			admins = append(admins, admin)
		}
	}
	slices.SortStableFunc(admins, func(a, b Admin) int { return cmp.Or(cmp.Compare(a.Holder, b.Holder), a.Expires.Compare(b.Expires)) })
	return admins, err
}

// AdminsCalled returns those of a holder, or the one with that binding.
func (c *Cluster) AdminsCalled(ctx context.Context, name string) ([]Admin, error) {
	admins, err := c.Admins(ctx)
	admins = slices.DeleteFunc(admins, func(admin Admin) bool { return admin.Holder != name && admin.Binding != name })
	if err == nil && len(admins) == 0 {
		err = fmt.Errorf("no administrator is called %q; slipway access list names them", name)
	}
	return admins, err
}

// Revoke deletes their bindings, and sees to it that no restore brings them back. The caller holds the lock.
func (c *Cluster) Revoke(ctx context.Context, admins []Admin) error {
	// The state comes first: a binding that is gone could not be named again.
	if err := c.client.Update(func(record *state.Record) {
		for _, admin := range admins {
			record.Revoke(state.Revocation{Binding: admin.Binding, Expires: admin.Expires})
		}
	}); err != nil {
		return err
	}
	if err := c.unbind(ctx, admins); err != nil {
		return err
	}
	seen, err := observe.Nodes(ctx, c.client)
	if err == nil {
		err = c.client.Brief(ctx, seen.Nodes)
	}
	if err != nil {
		c.client.Warn(err.Error())
	}
	return nil
}

func (c *Cluster) unbind(ctx context.Context, admins []Admin) error {
	api, err := c.client.Objects(ctx)
	if err != nil {
		return err
	}
	for _, admin := range admins {
		err = errors.Join(err, api.Delete(ctx, kubeobj.BindClusterRole(admin.Binding, "", nil)))
	}
	return err
}
