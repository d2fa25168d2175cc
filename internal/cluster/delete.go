package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/rollout"
	"slipway/internal/provider"
)

// CheckDeletable refuses a cluster whose last applied spec protects it.
func (c *Cluster) CheckDeletable() error {
	if c.client.Applied().DeletionProtection {
		return fmt.Errorf("the cluster %s has deletionProtection; apply the spec without it first", c.Name())
	}
	return nil
}

// DeleteQuestion asks for consent to Delete. It names what goes, and what stays, of what Kubernetes made in a cloud.
func (c *Cluster) DeleteQuestion(ctx context.Context) (string, error) {
	var sweep provider.Sweep
	if c.client.Backend.Stacks != nil {
		var err error
		if sweep, err = c.client.Backend.Stacks.Sweep(ctx); err != nil {
			return "", err
		}
	}
	return deleteQuestion(c.Name(), sweep), nil
}

func deleteQuestion(name string, sweep provider.Sweep) string {
	var text string
	if len(sweep.Deleted) > 0 {
		text = "Kubernetes made these for Services, and they are deleted too:\n  " + strings.Join(sweep.Deleted, "\n  ") + "\n"
	}
	if sweep.Spared != "" {
		text += "Note: " + sweep.Spared + ".\n"
	}
	return text + "Delete the cluster " + name + ", with all its data?"
}

// Delete removes the machines and then the state, so it can be repeated.
func (c *Cluster) Delete(ctx context.Context, force bool) error {
	if err := c.CheckDeletable(); err != nil {
		return err
	}
	machines, err := c.client.Machines(ctx)
	if err != nil {
		return err
	}
	c.keepLastSnapshot(ctx)
	c.releaseBalancers(ctx)
	machines = slices.DeleteFunc(machines, func(m provider.Machine) bool { return c.client.IsGrouped(m.Pool) }) // They go with their groups.
	if err := rollout.Each(machines, func(machine provider.Machine) error {
		c.client.Progress(machine.Name, "deleting")
		if err := c.client.Backend.Machines.Destroy(ctx, machine, provider.Removal{Force: force, DropVolumes: true}); err != nil {
			c.client.Done(machine.Name, "")
			return fmt.Errorf("%s: %w; try again, or give it up with --force", machine.Name, err)
		}
		c.client.Done(machine.Name, "deleted")
		return nil
	}); err != nil {
		return err
	}
	if err := c.client.Backend.Machines.Teardown(ctx); err != nil {
		return err
	}
	c.client.Done(c.Name(), "")
	kept, err := c.client.Store.Remove()
	if kept != "" {
		c.client.Done(c.Name(), "its last snapshot stays at "+kept)
	}
	return err
}

// releaseBalancers keeps Kubernetes from making anew the load balancers that the
// provider is about to clear. If the API is down, nothing is there to do so.
func (c *Cluster) releaseBalancers(ctx context.Context) {
	if c.client.Backend.Stacks == nil || !c.client.Record().Founded {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	api, err := c.client.AwaitAPI(ctx, 3*time.Second)
	if err != nil {
		return
	}
	services, _ := api.Core.Services(meta.NamespaceAll).List(ctx, meta.ListOptions{})
	for _, service := range services.Items {
		if service.Spec.Type == core.ServiceTypeLoadBalancer {
			_ = api.Core.Services(service.Namespace).Delete(ctx, service.Name, meta.DeleteOptions{})
		}
	}
}
