package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway/internal/kube"
	"slipway/internal/kube/smoke"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// Result is the outcome of one check on one node. With no node, it is about the cluster.
type Result struct {
	Node string `json:"node"`
	protocol.Result
}

func (r Result) String() string {
	if r.Node == "" {
		return r.Message
	}
	return "on " + r.Node + ", " + r.Message
}

func newResult(node, check string, err error) Result {
	result := Result{Node: node, Result: protocol.Result{Check: check, Outcome: protocol.Passed}}
	if smoke.IsUntried(err) {
		result.Outcome, result.Message = protocol.Skipped, err.Error()
	} else if err != nil {
		result.Outcome, result.Message = protocol.Faulty, fmt.Sprintf("check %s failed: %v", check, err)
	}
	return result
}

func failures(results []Result) []Result {
	return slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Outcome != protocol.Faulty })
}

// Health is what the checks found.
type Health struct {
	Healthy bool     `json:"healthy"`
	Results []Result `json:"results"`
}

// Err names what failed, if anything did.
func (h *Health) Err() error {
	var troubles []error
	for _, result := range failures(h.Results) {
		troubles = append(troubles, fmt.Errorf("x %s is not healthy: %s", cmp.Or(result.Node, "the cluster"), indented(result.Message)))
	}
	return errors.Join(troubles...)
}

// Inspect tries what workloads need, on every node, and removes all that it made for that.
func (c *Cluster) Inspect(ctx context.Context, skip []string) (*Health, error) {
	o, err := c.observe(ctx)
	if err != nil {
		return nil, err
	}
	defer c.reporter.Done(c.Name(), "")
	results, nodes := []Result{}, o.where((*node).isMember)
	if o.apiDown != nil {
		results = append(results, newResult("", "api", o.apiDown))
	}
	for _, n := range o.nodes {
		if n.unreachable != nil {
			results = append(results, newResult(n.Name, "agent", n.unreachable))
		} else if !n.isMember() {
			results = append(results, newResult(n.Name, "agent", errors.New("the node has not joined; run slipway apply")))
		}
	}
	results = append(results, c.inspect(ctx, nodes, inspection{owner: "check", skip: skip})...)
	if o.apiDown == nil && !slices.Contains(skip, protocol.CheckNewService) {
		c.reporter.Progress(c.Name(), "trying a new Service from every node")
		results = append(results, c.tryNewService(ctx, nodes, 30*time.Second)...)
	}
	if o.apiDown == nil {
		c.awaitCleanUp(ctx)
	}
	return &Health{Healthy: len(failures(results)) == 0, Results: results}, ctx.Err()
}

func (c *Cluster) awaitCleanUp(ctx context.Context) {
	c.reporter.Progress(c.Name(), "cleaning up")
	client, err := c.api(ctx)
	if err == nil {
		err = retry.For(ctx, 30*time.Second, 250*time.Millisecond, func(ctx context.Context) error { return smoke.Gone(ctx, client) })
	}
	if err != nil && ctx.Err() == nil {
		c.reporter.Warn(err.Error())
	}
}

// inspection says how to check.
type inspection struct {
	// owner keeps the objects of a check apart from those of an apply.
	owner string
	skip  []string
	// quick gives up sooner, where nothing should be starting.
	quick bool
}

// fanOut is how many nodes are asked at once.
const fanOut = 32

// onEach returns the results of all nodes, in their order.
func onEach(nodes []*node, work func(*node) []Result) []Result {
	results := make([][]Result, len(nodes))
	var group errgroup.Group
	group.SetLimit(fanOut)
	for i, n := range nodes {
		group.Go(func() error {
			results[i] = work(n)
			return nil
		})
	}
	_ = group.Wait() // None returns an error.
	return slices.Concat(results...)
}

// inspect has each node check itself. A control-plane node also checks the control plane; on EKS the CLI does.
func (c *Cluster) inspect(ctx context.Context, nodes []*node, how inspection) []Result {
	args := append([]string{"inspect", fmt.Sprint("--quick=", how.quick)}, how.skip...)
	results := onEach(nodes, func(n *node) (results []Result) {
		c.reporter.Progress(n.Name, "checking")
		defer c.reporter.Done(n.Name, "")
		var own []protocol.Result
		if err := c.ask(ctx, n.Machine, nil, &own, args...); isUnknownCommand(err) {
			return []Result{newResult(n.Name, "agent", errors.New("its agent is older than these checks; run slipway apply"))}
		} else if err != nil {
			return []Result{newResult(n.Name, "agent", err)}
		}
		for _, result := range own {
			results = append(results, Result{Node: n.Name, Result: result})
		}
		return results
	})
	if !c.IsHosted() {
		return results
	}
	return append(c.inspectHosted(ctx, nodes, how), results...)
}

// isUnknownCommand recognises the answer of an agent of an earlier release.
func isUnknownCommand(err error) bool {
	return err != nil && (strings.HasPrefix(err.Error(), "unknown command") || strings.HasPrefix(err.Error(), "unknown flag"))
}

func (c *Cluster) inspectHosted(ctx context.Context, nodes []*node, how inspection) (results []Result) {
	client, err := c.api(ctx)
	if err != nil {
		return []Result{newResult("", "api", err)}
	}
	if !slices.Contains(how.skip, protocol.CheckSecrets) {
		results = append(results, newResult("", protocol.CheckSecrets, smoke.Secrets(ctx, client)))
	}
	if !slices.Contains(how.skip, protocol.CheckDeployment) {
		results = append(results, newResult("", protocol.CheckDeployment, c.tryDeployment(ctx, client, nodes, how)))
	}
	return results
}

// tryDeployment puts the pod on the first node that has room.
func (c *Cluster) tryDeployment(ctx context.Context, client *kube.Client, nodes []*node, how inspection) error {
	limit := time.Minute
	if how.quick {
		limit = 10 * time.Second
	}
	c.reporter.Progress(c.Name(), "trying a Deployment")
	defer c.reporter.Done(c.Name(), "")
	var err error = smoke.Untried{Why: "no node is Ready"}
	for _, n := range nodes {
		deployment := &smoke.Deployment{Client: client, Owner: how.owner, Node: n.Name,
			Answer: func(ctx context.Context, backend protocol.Backend) error {
				return c.ask(ctx, n.Machine, backend, nil, "answer")
			}}
		if !isReady(ctx, client, n) || c.ask(ctx, n.Machine, nil, &deployment.Image, "pause-image") != nil {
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

// tryNewService has each node reach cluster DNS at a new address, which only a kube-proxy that follows the API allows.
// The first node also asks each DNS pod for the Service's name.
func (c *Cluster) tryNewService(ctx context.Context, nodes []*node, limit time.Duration) []Result {
	client, err := c.api(ctx)
	if err != nil {
		return []Result{newResult("", protocol.CheckNewService, err)}
	}
	service, remove, err := smoke.NewDNSService(ctx, client)
	if err != nil {
		return []Result{newResult("", protocol.CheckNewService, err)}
	}
	defer remove()
	return onEach(nodes, func(n *node) []Result {
		late := fmt.Errorf("a new Service does not answer within %s; see the logs of kube-proxy and CoreDNS", limit)
		ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
		defer cancel()
		err := c.ask(ctx, n.Machine, nil, nil, "await-dns", service.Address)
		if err == nil && n == nodes[0] && n.seen.Checks {
			err = c.ask(ctx, n.Machine, nil, nil, append([]string{"await-name", service.Name}, service.Pods...)...)
		}
		return []Result{newResult(n.Name, protocol.CheckNewService, err)}
	})
}
