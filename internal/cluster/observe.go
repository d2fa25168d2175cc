package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/config/problem"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
)

// node is all that is known of one node.
type node struct {
	provider.Machine
	// wanted is the machine that the spec asks for.
	wanted provider.Machine
	seen   protocol.Observation
	// unreachable says why seen is empty, unless the machine is simply new.
	unreachable error
	// absent is set while the machine does not exist.
	absent bool
	// object is nil if the API has no such Node, or is down.
	object *core.Node
}

func (n *node) isControlPlane() bool { return n.Pool == revision.ControlPlanePool }

// isMember reports whether the node has been fully set up, and can be reached.
func (n *node) isMember() bool { return n.unreachable == nil && n.seen.Facts.Joined }

// observed is a cluster as it is.
type observed struct {
	nodes   []*node
	objects map[string]*core.Node
	apiDown error
}

const observeTimeout = 30 * time.Second

func (c *Cluster) observe(ctx context.Context) (*observed, error) {
	o := &observed{objects: map[string]*core.Node{}, apiDown: errors.New("the cluster does not exist yet")}
	if !c.exists {
		return o, nil
	}
	machines, err := c.machines(ctx)
	if err != nil {
		return nil, err
	}
	var looking sync.WaitGroup
	looking.Go(func() { o.apiDown = c.listNodes(ctx, o.objects) })
	slots := make(chan struct{}, 32)
	for _, machine := range machines {
		n := &node{Machine: machine}
		o.nodes = append(o.nodes, n)
		looking.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			c.look(ctx, n)
		})
	}
	looking.Wait()
	for _, n := range o.nodes {
		n.object = o.objects[n.Name]
	}
	return o, ctx.Err()
}

func (c *Cluster) listNodes(ctx context.Context, objects map[string]*core.Node) error {
	if c.record.Founder == "" && !c.record.Founded {
		return errors.New("the cluster has no control plane yet")
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	client, err := c.api(ctx)
	if err != nil {
		return err
	}
	var list core.NodeList
	// The client would spend ten seconds on retries when the API is plainly down.
	err = client.Core.RESTClient().Get().Resource("nodes").VersionedParams(&meta.ListOptions{}, meta.ParameterCodec).MaxRetries(1).Do(ctx).Into(&list)
	for i, object := range list.Items {
		objects[object.Name] = &list.Items[i]
	}
	return err
}

func (c *Cluster) look(ctx context.Context, n *node) {
	n.seen, n.unreachable = protocol.Observation{Revision: &revision.Revision{}}, nil
	if !n.Running {
		n.unreachable = errors.New("the machine is stopped")
		return
	}
	ctx, cancel := context.WithTimeoutCause(ctx, observeTimeout, errors.New("the node does not answer"))
	defer cancel()
	switch err := c.ask(ctx, n.Machine, nil, &n.seen, "observe"); {
	case errors.Is(err, errNoAgent):
	case err != nil:
		n.unreachable = err
	case n.seen.Identity.ClusterUID != c.record.UID:
		n.unreachable = fmt.Errorf("the machine belongs to another cluster: it is node %s of %s", n.seen.Identity.Name, n.seen.Identity.Cluster)
	}
}

// settled observes the cluster once no node is in the middle of a change, as
// one may be after an interrupted apply.
func (c *Cluster) settled(ctx context.Context) (*observed, error) {
	lost := map[string]error{}
	for {
		o, err := c.observe(ctx)
		if err != nil {
			return nil, err
		}
		for _, n := range o.nodes {
			if lost[n.Name] != nil && n.seen.Report.Phase == protocol.Working {
				n.unreachable = lost[n.Name]
			}
		}
		i := slices.IndexFunc(o.nodes, func(n *node) bool {
			return n.isMember() && n.seen.Report.Phase == protocol.Working && n.seen.Report.Message != protocol.NotPickedUp
		})
		if i < 0 {
			return o, nil
		}
		busy := o.nodes[i]
		lost[busy.Name] = line{c, busy.Machine, protocol.Delivery{Order: protocol.Order{Sequence: busy.seen.Report.Sequence}}}.Follow(ctx, func(report protocol.Report) {
			if !report.Phase.IsFinal() {
				c.reporter.Progress(busy.Name, "finishing an earlier change: "+report.Message)
			}
		})
		c.reporter.Done(busy.Name, "")
	}
}

// machines lists them with the control plane first, and each pool by number.
func (c *Cluster) machines(ctx context.Context) ([]provider.Machine, error) {
	machines, err := c.provider.List(ctx)
	rank := func(m provider.Machine) string { return strings.TrimPrefix(m.Pool, revision.ControlPlanePool) }
	slices.SortFunc(machines, func(a, b provider.Machine) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name))
	})
	return machines, err
}

// machine finds a node's machine by its name, with or without the cluster's.
func (c *Cluster) machine(ctx context.Context, name string) (provider.Machine, error) {
	machines, err := c.machines(ctx)
	var names []string
	for _, machine := range machines {
		if machine.Name == name || machine.Name == c.Name()+"-"+name {
			return machine, nil
		}
		names = append(names, machine.Name)
	}
	return provider.Machine{}, cmp.Or(err, fmt.Errorf("the cluster %s has no node %q; %s", c.Name(), name, problem.Suggest(name, names)))
}

func (o *observed) find(name string) *node {
	if i := slices.IndexFunc(o.nodes, func(n *node) bool { return n.Name == name }); i >= 0 {
		return o.nodes[i]
	}
	return nil
}

func (o *observed) where(keep func(*node) bool) []*node {
	return slices.DeleteFunc(slices.Clone(o.nodes), func(n *node) bool { return !keep(n) })
}

// controlPlane returns the control-plane nodes that have joined and can be reached.
func (o *observed) controlPlane() []*node {
	return o.where(func(n *node) bool { return n.isControlPlane() && n.isMember() })
}

func namesOf(nodes []*node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.Name
	}
	return names
}
