package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"slipway/internal/artifact"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/paths"
	"slipway/internal/node/versions"
	"slipway/internal/provider"
)

// CheckChange refuses what a cluster that runs one target would refuse of another.
func CheckChange(old, next *Target) error {
	err := refuseFixedFields(old.Spec, next.Spec, true)
	if next.Spec.Kubernetes.Version == "" || old.Spec.Kubernetes.Version == "" {
		return err // The version is kept, or only the cluster knows it.
	}
	wanted := versions.Choose(next.Spec.Kubernetes.Wanted(), old.Kubernetes, next.Kubernetes)
	return errors.Join(err, refuseVersion(next.Spec, wanted, []versions.Kubernetes{old.Kubernetes}, nil))
}

// Preload puts more images on the local machines that the change makes.
func (ch *Change) Preload(images []string) {
	for arch, needs := range ch.needs {
		for _, image := range images {
			needs[paths.ExtraImagePath(image)] = artifact.Key{Kind: artifact.Image, Arch: arch, Name: image}
		}
	}
}

// PowerCycle shuts all machines down at once, and switches them on again. It
// drains none, and does not wait for them to come up.
func (c *Cluster) PowerCycle(ctx context.Context) error {
	power, machines, err := c.switchable(ctx)
	if err != nil {
		return err
	}
	c.reporter.Progress(c.Name(), "rebooting every node")
	defer c.reporter.Done(c.Name(), "")
	if err := power.Stop(ctx, machines); err != nil {
		return err
	}
	return power.Start(ctx, machines)
}

// Check has each node judge its own services once its boot is done, and then tries what workloads need.
func (c *Cluster) Check(ctx context.Context) error {
	machines, err := c.machines(ctx)
	if err != nil {
		return err
	}
	// A fault of the control plane would show on every worker too, and only after minutes.
	var controlPlane, workers []*node
	for _, machine := range machines {
		if n := (&node{Machine: machine}); n.isControlPlane() {
			controlPlane = append(controlPlane, n)
		} else {
			workers = append(workers, n)
		}
	}
	for _, nodes := range [][]*node{controlPlane, workers} {
		if err := rollout.Each(nodes, func(n *node) error { return c.check(ctx, n.Machine) }); err != nil {
			return err
		}
	}
	defer c.reporter.Done(c.Name(), "")
	nodes := slices.Concat(controlPlane, workers)
	if err := c.awaitDNS(ctx, nodes); err != nil {
		return err
	}
	health := Health{Results: c.inspect(ctx, nodes, inspection{owner: "check"})}
	if err := errors.Join(ctx.Err(), health.Err()); err != nil {
		return err
	}
	c.reporter.Done(c.Name(), "runs new pods, with DNS, Services, logs and exec")
	return nil
}

func (c *Cluster) check(ctx context.Context, machine provider.Machine) error {
	c.reporter.Progress(machine.Name, "checking")
	var warnings []string
	if err := c.ask(ctx, machine, nil, &warnings, "check"); err != nil {
		c.reporter.Done(machine.Name, "")
		return fmt.Errorf("x %s is not healthy: %s", machine.Name, indented(err.Error()))
	}
	for _, warning := range warnings {
		c.reporter.Warn(machine.Name + ": " + warning)
	}
	c.reporter.Done(machine.Name, "is Ready, and its units, hooks and health checks pass")
	return nil
}
