package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/catalog"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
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

// Delete keeps a last backup, and removes all else. force gives up hosts that cannot be reached, and a backup that cannot be made.
func (c *Cluster) Delete(ctx context.Context, force bool) error {
	if err := c.CheckDeletable(); err != nil {
		return err
	}
	where, err := c.keepLastBackup(ctx)
	if err != nil && (!force || ctx.Err() != nil) {
		return fmt.Errorf("%w; nothing was deleted; to go on without a last backup, give --force", err)
	} else if err != nil {
		c.client.Warn(err.Error())
	}
	if err := c.Discard(ctx, force); err != nil || where == "" {
		return err
	}
	c.client.Done(c.Name(), "its last snapshot stays at "+where+", with its key beside it")
	return nil
}

// keepLastBackup makes one, or with etcd down takes the newest. It says where that lies, if there is any.
func (c *Cluster) keepLastBackup(ctx context.Context) (where string, err error) {
	record := c.client.Record()
	if c.client.Hosted || (!record.Founded && !record.IsRestoring()) {
		return "", nil
	}
	var name string
	seen := &live.Cluster{APIDown: errors.New("the cluster is stopped")}
	if !c.isStopped(nil) {
		if seen, err = observe.Nodes(ctx, c.client); err != nil {
			return "", err
		}
	}
	if seen.HasQuorum() && record.Founded {
		name, where, err = c.client.KeepNew(ctx, seen.Nodes)
	} else {
		name, where, err = c.keepNewest(ctx, seen)
	}
	if err != nil || name == "" {
		return "", err
	}
	keys, err := c.BackupKeys()
	if err != nil {
		return "", err
	}
	return where, c.client.Store.KeepKey(ctx, name, keys, record.Seal)
}

func (c *Cluster) keepNewest(ctx context.Context, seen *live.Cluster) (name, where string, err error) {
	key, err := c.client.BackupKey()
	if err != nil {
		return "", "", err
	}
	shelves, err := c.catalog(ctx, nil)
	if err != nil {
		return "", "", err
	}
	newest, err := shelves.Open(ctx, catalog.Latest)
	if errors.Is(err, catalog.ErrNone) {
		c.client.Warn(fmt.Sprintf("no last backup is kept, as there is none, and etcd does not answer: %v", seen.APIDown))
		return "", "", nil
	} else if err != nil {
		return "", "", err
	}
	defer newest.Close()
	where, err = c.client.Keep(newest.Backup, newest.Name, key)
	return newest.Name, where, err
}

// Discard removes the machines and then the state, so it can be repeated. It keeps no backup.
func (c *Cluster) Discard(ctx context.Context, force bool) error {
	machines, err := c.client.Machines(ctx)
	if err != nil {
		return err
	}
	c.releaseBalancers(ctx)
	machines = slices.DeleteFunc(machines, func(m provider.Machine) bool { return c.client.IsGrouped(m.Pool) }) // They go with their groups.
	if err := rollout.Each(machines, func(machine provider.Machine) error {
		c.client.Progress(machine.Name, "deleting")
		if err := c.client.Backend.Machines.Destroy(ctx, machine, provider.Removal{Force: force, DropVolumes: true, DropBackups: true}); err != nil {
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
	return c.client.Store.Remove()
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
