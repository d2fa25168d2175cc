// Package observe reads a cluster. It changes nothing that runs.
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
		cluster.Nodes[i] = n.WithObject(cluster.NodeObjects[n.Name], cluster.Record)
	}
	if len(cluster.Nodes.Where(live.Node.IsControlPlane)) > 1 || !cluster.HasAPI() || cluster.Nodes.FullStore() != nil {
		cluster.Etcd = Etcd(ctx, c, cluster.Nodes)
	}
	// Without the lock, another command may have given orders since the state was read.
	if cluster.StaleState() != nil {
		if stored, err := c.Store.Load(); err == nil {
			cluster.Record.Sequence = stored.Sequence
		}
	}
	return cluster, ctx.Err()
}

// Etcd returns the view of each member that has just been observed. It asks again unless all have said that etcd is well.
func Etcd(ctx context.Context, c *client.Client, nodes live.Nodes) (views live.Etcd) {
	for _, n := range nodes.ControlPlane() {
		if n.Seen.Members == nil {
			return c.EtcdViews(ctx, nodes.ControlPlane())
		}
		views = append(views, live.EtcdView{Node: n, Members: n.Seen.Members})
	}
	return views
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
	n := live.NodeOn(machine, live.Unreachable)
	if !machine.Running {
		n.Cause = errors.New("the machine is stopped")
		return n
	}
	var seen protocol.Observation
	err := c.AskAgent(ctx, machine, func(agent agentclient.Agent) (err error) {
		ctx, cancel := withTimeout(ctx)
		defer cancel()
		seen, err = agent.Observe(ctx)
		return err
	})
	_, isForeign := errors.AsType[provider.ForeignError](err)
	switch {
	case isForeign:
		n.Phase, n.Cause = live.Foreign, err
	case errors.Is(err, protocol.ErrNoAgent):
		n.Phase, n.Cause = withoutAgent(ctx, c, machine)
	case err != nil:
		n.Cause = err
	case seen.Identity.ClusterUID != c.Record().UID:
		n.Phase, n.Cause = live.Foreign, belongsTo(seen.Identity)
	case seen.Facts.Joined:
		n.Phase, n.Seen = live.Joined, seen
	default:
		n.Phase, n.Seen = live.Joining, seen
	}
	return n
}

func withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, Timeout, errors.New("the node does not answer"))
}

func belongsTo(identity protocol.Identity) error {
	return fmt.Errorf("the machine belongs to another cluster: it is node %s of %s", identity.Name, identity.Cluster)
}

// withoutAgent tells a new machine from a node that has lost its agent, and from a host that has been put to another use.
func withoutAgent(ctx context.Context, c *client.Client, machine provider.Machine) (live.Phase, error) {
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	var identity *protocol.Identity
	err := c.InspectHost(ctx, machine)
	if err == nil {
		identity, err = c.Agent(machine).Identity(ctx)
	}
	switch _, isForeign := errors.AsType[provider.ForeignError](err); {
	case isForeign:
		return live.Foreign, err
	case err != nil:
		return live.Unreachable, err
	case identity == nil:
		return live.Blank, nil
	case identity.ClusterUID != c.Record().UID:
		return live.Foreign, belongsTo(*identity)
	default:
		return live.AgentMissing, errors.New("its agent is missing; slipway apply puts it back")
	}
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
		for i, n := range cluster.Nodes {
			if lost[n.Name] != nil && n.Seen.Report.Phase == protocol.Working {
				cluster.Nodes[i].Phase, cluster.Nodes[i].Cause = live.Unreachable, lost[n.Name]
			}
		}
		i := slices.IndexFunc(cluster.Nodes, func(n live.Node) bool {
			return n.IsJoined() && n.Seen.Report.Phase == protocol.Working && n.Seen.Report.Message != protocol.NotPickedUp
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
