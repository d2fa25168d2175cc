// Package observe reads a cluster. It changes nothing.
package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	core "k8s.io/api/core/v1"

	"slipway/internal/cluster/agentclient"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/rollout"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
)

// Timeout is how long a node has to answer.
const Timeout = 30 * time.Second

// Nodes looks at the state, at every machine and at the API's Nodes.
func Nodes(ctx context.Context, c *client.Client) (*live.Cluster, error) {
	return look(ctx, c, askAll)
}

// asker fills in a cluster's Nodes, NodeObjects and APIDown.
type asker func(context.Context, *client.Client, *live.Cluster, []provider.Machine)

func look(ctx context.Context, c *client.Client, ask asker) (*live.Cluster, error) {
	cluster := &live.Cluster{Traits: c.Traits, Time: time.Now(), Exists: c.Exists(), Record: c.Record(), Applied: c.Applied(),
		APIDown: errors.New("the cluster does not exist yet")}
	if !cluster.Exists {
		return cluster, nil
	}
	machines, err := c.Machines(ctx)
	if err != nil {
		return nil, err
	}
	ask(ctx, c, cluster, machines)
	for i, n := range cluster.Nodes {
		cluster.Nodes[i].Object = cluster.NodeObjects[n.Name]
	}
	if len(cluster.Nodes.Where(live.Node.IsControlPlane)) > 1 || !cluster.HasAPI() {
		cluster.Etcd = c.EtcdViews(ctx, cluster.Nodes.ControlPlane())
	}
	return cluster, ctx.Err()
}

func askAll(ctx context.Context, c *client.Client, cluster *live.Cluster, machines []provider.Machine) {
	var listing sync.WaitGroup
	listing.Go(func() { cluster.NodeObjects, cluster.APIDown = NodeObjects(ctx, c) })
	cluster.Nodes = rollout.Map(machines, func(machine provider.Machine) live.Node { return Node(ctx, c, machine) })
	listing.Wait()
}

// NodeObjects returns the API's Nodes, by name.
func NodeObjects(ctx context.Context, c *client.Client) (map[string]*core.Node, error) {
	if record := c.Record(); record.Founder == "" && !record.Founded {
		return nil, errors.New("the cluster has no control plane yet")
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	api, err := c.API(ctx)
	if err != nil {
		return nil, err
	}
	var list core.NodeList
	// The client would spend ten seconds on retries when the API is plainly down.
	err = api.Core.RESTClient().Get().Resource("nodes").MaxRetries(1).Do(ctx).Into(&list)
	objects := map[string]*core.Node{}
	for i, object := range list.Items {
		objects[object.Name] = &list.Items[i]
	}
	return objects, err
}

// Node asks one machine's agent. The result has no Object.
func Node(ctx context.Context, c *client.Client, machine provider.Machine) live.Node {
	n := live.NodeOn(machine)
	if !machine.Running {
		n.Unreachable = errors.New("the machine is stopped")
		return n
	}
	ctx, cancel := context.WithTimeoutCause(ctx, Timeout, errors.New("the node does not answer"))
	defer cancel()
	switch seen, err := c.Agent(machine).Observe(ctx); {
	case errors.Is(err, agentclient.ErrNoAgent):
		n.Unreachable = c.InspectHost(ctx, machine)
	case err != nil:
		n.Unreachable = err
	case seen.Identity.ClusterUID != c.Record().UID:
		n.Unreachable = fmt.Errorf("the machine belongs to another cluster: it is node %s of %s", seen.Identity.Name, seen.Identity.Cluster)
	default:
		n.Seen = seen
	}
	return n
}

// Settled is Nodes, once no node is in the middle of a change, as one may be after an interrupted apply.
func Settled(ctx context.Context, c *client.Client) (*live.Cluster, error) {
	return settled(ctx, c, askAll)
}

func settled(ctx context.Context, c *client.Client, ask asker) (*live.Cluster, error) {
	lost := map[string]error{}
	for {
		cluster, err := look(ctx, c, ask)
		if err != nil {
			return nil, err
		}
		if err := cluster.Etcd.Disagreement(); err != nil {
			return nil, err
		}
		for i, n := range cluster.Nodes {
			if lost[n.Name] != nil && n.Seen.Report.Phase == protocol.Working {
				cluster.Nodes[i].Unreachable = lost[n.Name]
			}
		}
		i := slices.IndexFunc(cluster.Nodes, func(n live.Node) bool {
			return n.IsMember() && n.Seen.Report.Phase == protocol.Working && n.Seen.Report.Message != protocol.NotPickedUp
		})
		if i < 0 {
			return cluster, nil
		}
		busy := cluster.Nodes[i]
		lost[busy.Name] = c.Agent(busy.Machine).Follow(ctx, busy.Seen.Report.Sequence, func(report protocol.Report) {
			if !report.Phase.IsFinal() {
				c.Progress(busy.Name, "finishing an earlier change: "+report.Message)
			}
		})
		c.Done(busy.Name, "")
	}
}
