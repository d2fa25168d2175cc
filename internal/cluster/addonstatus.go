package cluster

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/live"
	"slipway/internal/config/spec"
	"slipway/internal/kube"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/versions"
	"slipway/internal/state"
)

// AddonStatus is how one add-on is.
type AddonStatus struct {
	Name  string `json:"name"`
	Ready bool   `json:"ready"`
	// Message names the first object that is not ready, and the cause.
	Message string `json:"message,omitempty"`
}

func (c *Cluster) lookAtAddons(ctx context.Context, status *Status) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	api, err := c.client.API(ctx)
	if err != nil {
		return err
	}
	objects := &kube.Objects{Client: api}
	dns, err := addon.LookAtDNS(ctx, objects)
	if err != nil {
		return err
	}
	status.DNS = &dns
	entries := c.addonObjects()
	causes := make([]string, len(entries))
	var group errgroup.Group
	group.SetLimit(16)
	for i, entry := range entries {
		group.Go(func() error {
			cause, err := addon.Cause(ctx, objects, entry.Reference())
			if err != nil {
				cause = "it cannot be read: " + err.Error()
			}
			causes[i] = cause
			return nil
		})
	}
	err = group.Wait()
	for i, entry := range entries {
		at := slices.IndexFunc(status.Addons, func(a AddonStatus) bool { return a.Name == entry.Addon })
		if at < 0 {
			at, status.Addons = len(status.Addons), append(status.Addons, AddonStatus{Name: entry.Addon, Ready: true})
		}
		if causes[i] != "" && status.Addons[at].Ready {
			status.Addons[at] = AddonStatus{Name: entry.Addon, Message: kubeobj.Describe(entry.Reference()) + ": " + causes[i]}
		}
	}
	slices.SortFunc(status.Addons, func(a, b AddonStatus) int { return strings.Compare(a.Name, b.Name) })
	return err
}

// addonObjects lists what status looks at.
func (c *Cluster) addonObjects() []state.Object {
	entries := slices.DeleteFunc(slices.Clone(c.client.Record().Objects), func(entry state.Object) bool { return entry.Hook })
	for _, entry := range c.client.Record().Adopted {
		if slices.ContainsFunc(c.client.Applied().Addons, func(a spec.Addon) bool { return a.Name == entry.Addon }) {
			entries = append(entries, entry)
		}
	}
	if !c.client.Hosted && c.client.Applied().Kubernetes.RunsKubeProxy() {
		entries = append(entries, state.Object{Addon: live.ProxyAddon, APIVersion: "apps/v1", Kind: "DaemonSet",
			Namespace: meta.NamespaceSystem, Name: versions.KubeProxy})
	}
	return entries
}
