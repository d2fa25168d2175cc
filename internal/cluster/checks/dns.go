package checks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/spec"
	"slipway/internal/kube"
	"slipway/internal/kube/smoke"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// TryNewService has each node reach cluster DNS at a new address, which only a kube-proxy that follows the API allows.
// The first node also asks each DNS pod for the Service's name.
func (c Checker) TryNewService(ctx context.Context, nodes live.Nodes, limit time.Duration) []Result {
	api, err := c.API(ctx)
	if err != nil {
		return []Result{newResult("", protocol.CheckNewService, err)}
	}
	service, remove, err := smoke.NewDNSService(ctx, api)
	if err != nil {
		return []Result{newResult("", protocol.CheckNewService, err)}
	}
	defer remove()
	return rollout.Map(nodes, func(n live.Node) Result {
		late := fmt.Errorf("a new Service does not answer within %s; see the logs of kube-proxy and CoreDNS", limit)
		ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
		defer cancel()
		err := c.Agent(n.Machine).AwaitDNS(ctx, service.Address)
		if err == nil && n.Name == nodes[0].Name {
			err = c.Agent(n.Machine).AwaitName(ctx, service.Name, service.Pods)
		}
		return newResult(n.Name, protocol.CheckNewService, err)
	})
}

// AwaitDNS asks from each node, as each has its own proxy and routes.
func (c Checker) AwaitDNS(ctx context.Context, nodes live.Nodes) error {
	if c.Hosted {
		return nil // Its DNS is AWS's add-on, which may have no node to run on.
	}
	const waiting = "waiting for cluster DNS"
	c.Progress(c.Name, waiting)
	stop := every(ctx, 5*time.Second, func(ctx context.Context) {
		if seen := cmp.Or(c.describeDNS(ctx), "its pods are ready, but not every node reaches them"); ctx.Err() == nil {
			c.Progress(c.Name, waiting+": "+seen)
		}
	})
	defer stop()
	err := rollout.Each(nodes, func(n live.Node) error {
		if err := c.Agent(n.Machine).AwaitDNS(ctx, spec.DNSAddress(c.Applied().Kubernetes.ServiceCIDR)); err != nil {
			return fmt.Errorf("%s: %w", n.Name, err)
		}
		return nil
	})
	if err != nil && ctx.Err() == nil {
		return errors.New(strings.TrimSpace(err.Error() + "\n" + c.describeDNS(ctx)))
	}
	return err
}

// every repeats work in the background. stop returns once it has ended.
func every(ctx context.Context, interval time.Duration, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for retry.Sleep(ctx, interval) {
			work(ctx)
		}
	}()
	return func() {
		cancel()
		<-ended
	}
}

// describeDNS says what is wrong with CoreDNS; nothing if its pods look well.
func (c Checker) describeDNS(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	api, err := c.API(ctx)
	if err != nil {
		return "the API cannot be asked: " + err.Error()
	}
	dns, err := addon.LookAtDNS(ctx, &kube.Objects{Client: api})
	if err != nil {
		return "the API cannot be asked: " + err.Error()
	}
	return dns.Message
}
