package balancer

import (
	"context"
	"log"
	"net"
	"time"

	"slipway/internal/agent/etcd"
	"slipway/internal/agent/records"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/memory"
	"slipway/internal/sys/retry"
)

// ServeNode serves the API on the node's balancer port.
func ServeNode(ctx context.Context, root records.Root) error {
	identity, _, err := root.Identity().Read()
	if err != nil {
		return err
	}
	b := &Balancer{
		Interval:  checkInterval,
		Backends:  func() []string { return apiServers(root.ControlPlane()) },
		Preferred: net.JoinHostPort(identity.Address, protocol.APIServerPort),
	}
	if identity.Pool != revision.ControlPlanePool {
		// Workers are many, and their clients back off for long after a refusal.
		b.Interval, b.Patience = 3*time.Second, patience
		return b.listenAndServe(ctx, protocol.APIAddress)
	}
	// Without a quorum, the other API servers take requests and never answer. kubelet would wait minutes
	// for them before it starts this node's etcd, which is what they lack.
	b.TriesUnready = func() bool { return etcd.Reach(ctx, identity.Address) == nil }
	go serveHoldingProxy(ctx)
	return b.listenAndServe(ctx, ":"+protocol.BalancerPort)
}

// ServeFront serves the API of a local cluster to its host. The front runs on no node.
func ServeFront(ctx context.Context, controlPlane []string) error {
	b := &Balancer{Interval: checkInterval, Backends: func() []string { return apiServers(controlPlane) }}
	return b.listenAndServe(ctx, ":"+protocol.BalancerPort)
}

const checkInterval = 500 * time.Millisecond

func (b *Balancer) listenAndServe(ctx context.Context, address string) error {
	memory.Trim()
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return b.Serve(ctx, listener)
}

// patience stays under client-go's ten seconds for a TLS handshake.
const patience = 8 * time.Second

// serveHoldingProxy outlasts its own failures, which must not take the balancer down.
func serveHoldingProxy(ctx context.Context) {
	proxy := HoldingProxy{Server: net.JoinHostPort("127.0.0.1", protocol.APIServerPort), Patience: patience}
	for ok := true; ok; ok = retry.Sleep(ctx, 10*time.Second) {
		listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", protocol.HoldingProxyAddress)
		if err == nil {
			err = proxy.Serve(ctx, listener)
			listener.Close()
		}
		if err != nil {
			log.Printf("serving the controllers: %v", err)
		}
	}
}

func apiServers(addresses []string) []string {
	var servers []string
	for _, address := range addresses {
		servers = append(servers, net.JoinHostPort(address, protocol.APIServerPort))
	}
	return servers
}
