// Package checks tries what workloads need, through the nodes' agents and the API.
// It removes the objects that it makes for that.
package checks

import (
	"context"
	"errors"
	"slices"
	"time"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/kube/smoke"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// Checker checks one cluster.
type Checker struct{ *client.Client }

// Options say how to check.
type Options struct {
	// Owner keeps the objects of a check apart from those of an apply.
	Owner string
	Skip  []string
	// Quick gives up sooner, where nothing should be starting.
	Quick bool
}

// All tries every check on every node, and waits until nothing of them is left.
func (c Checker) All(ctx context.Context, seen *live.Cluster, skip []string) (*Health, error) {
	defer c.Done(c.Name, "")
	results, members := []Result{}, seen.Nodes.Where(live.Node.IsJoined)
	if seen.APIDown != nil {
		results = append(results, newResult("", "api", seen.APIDown))
	}
	for _, n := range seen.Nodes {
		switch {
		case n.IsSilent():
			results = append(results, newResult(n.Name, "agent", n.Cause))
		case !n.IsJoined():
			results = append(results, newResult(n.Name, "agent", errors.New("the node has not joined; run slipway apply")))
		}
	}
	results = append(results, c.Inspect(ctx, members, Options{Owner: "check", Skip: skip})...)
	if seen.APIDown == nil && !slices.Contains(skip, protocol.CheckNewService) {
		c.Progress(c.Name, "trying a new Service from every node")
		results = append(results, c.TryNewService(ctx, members, 30*time.Second)...)
	}
	if seen.APIDown == nil {
		c.awaitCleanUp(ctx)
	}
	return &Health{Healthy: len(Failures(results)) == 0, Results: results}, ctx.Err()
}

func (c Checker) awaitCleanUp(ctx context.Context) {
	c.Progress(c.Name, "cleaning up")
	api, err := c.API(ctx)
	if err == nil {
		err = retry.For(ctx, 30*time.Second, 250*time.Millisecond, func(ctx context.Context) error { return smoke.Gone(ctx, api) })
	}
	if err != nil && ctx.Err() == nil {
		c.Warn(err.Error())
	}
}

// Inspect has each node check itself. A control-plane node also checks the control plane; on EKS the CLI does.
func (c Checker) Inspect(ctx context.Context, nodes live.Nodes, how Options) []Result {
	results := slices.Concat(rollout.Map(nodes, func(n live.Node) (results []Result) {
		c.Progress(n.Name, "checking")
		defer c.Done(n.Name, "")
		own, err := c.Agent(n.Machine).Inspect(ctx, how.Skip, how.Quick)
		if err != nil {
			return []Result{newResult(n.Name, "agent", err)}
		}
		for _, result := range own {
			results = append(results, Result{Node: n.Name, Result: result})
		}
		return results
	})...)
	if !c.Hosted {
		return results
	}
	return append(c.inspectHosted(ctx, nodes, how), results...)
}

// IsReady asks the API whether a node is Ready now.
func IsReady(ctx context.Context, api *kube.Client, node string) bool {
	object, err := api.Node(ctx, node)
	return err == nil && kubeobj.IsReady(object)
}

func (c Checker) inspectHosted(ctx context.Context, nodes live.Nodes, how Options) (results []Result) {
	api, err := c.API(ctx)
	if err != nil {
		return []Result{newResult("", "api", err)}
	}
	if !slices.Contains(how.Skip, protocol.CheckSecrets) {
		results = append(results, newResult("", protocol.CheckSecrets, smoke.Secrets(ctx, api)))
	}
	if !slices.Contains(how.Skip, protocol.CheckDeployment) {
		results = append(results, newResult("", protocol.CheckDeployment, c.tryDeployment(ctx, api, nodes, how)))
	}
	return results
}

// tryDeployment puts the pod on the first node that has room.
func (c Checker) tryDeployment(ctx context.Context, api *kube.Client, nodes live.Nodes, how Options) error {
	limit := time.Minute
	if how.Quick {
		limit = 10 * time.Second
	}
	c.Progress(c.Name, "trying a Deployment")
	defer c.Done(c.Name, "")
	var err error = smoke.Untried{Why: "no node is Ready"}
	for _, n := range nodes {
		deployment := &smoke.Deployment{Client: api, Owner: how.Owner, Node: n.Name,
			Answer: func(ctx context.Context, backend protocol.Backend) error {
				return c.Agent(n.Machine).Answer(ctx, backend)
			}}
		if !IsReady(ctx, api, n.Name) {
			continue
		}
		var imageErr error
		if deployment.Image, imageErr = c.Agent(n.Machine).PauseImage(ctx); imageErr != nil {
			continue
		}
		err = retry.For(ctx, limit, 200*time.Millisecond, func(ctx context.Context) error {
			err := deployment.Try(ctx)
			if smoke.IsUntried(err) {
				return retry.Final(err)
			}
			return err
		})
		deployment.Close(ctx)
		if !smoke.IsUntried(err) {
			break
		}
	}
	return err
}
