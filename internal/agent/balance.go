package agent

import (
	"context"
	"log"
	"net"
	"time"

	"slipway/internal/agent/balancer"
	"slipway/internal/agent/etcd"
	"slipway/internal/agent/host"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// Balance serves the API on the node's balancer port. With addresses, it is
// the front of a local cluster instead, and runs on no node.
func Balance(ctx context.Context, addresses []string) error {
	b := &balancer.Balancer{Interval: 500 * time.Millisecond, Backends: func() []string { return apiServers(addresses) }}
	listen := ":" + protocol.BalancerPort
	if len(addresses) == 0 {
		var identity protocol.Identity
		if _, err := readJSON(paths.Identity, &identity); err != nil {
			return err
		}
		b.Backends = func() []string { return apiServers(host.ControlPlane()) }
		b.Preferred = net.JoinHostPort(identity.Address, protocol.APIServerPort)
		if identity.Pool != revision.ControlPlanePool {
			// Workers are many, and their clients back off for long after a refusal.
			listen, b.Interval, b.Patience = protocol.APIAddress, 3*time.Second, patience
		} else {
			// Without a quorum, the other API servers take requests and never answer. kubelet would wait minutes
			// for them before it starts this node's etcd, which is what they lack.
			b.TriesUnready = func() bool { return etcd.Reach(ctx, identity.Address) == nil }
			go serveHoldingProxy(ctx)
		}
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", listen)
	if err != nil {
		return err
	}
	return b.Serve(ctx, listener)
}

// patience stays under client-go's ten seconds for a TLS handshake.
const patience = 8 * time.Second

// serveHoldingProxy outlasts its own failures, which must not take the balancer down.
func serveHoldingProxy(ctx context.Context) {
	proxy := balancer.HoldingProxy{Server: net.JoinHostPort("127.0.0.1", protocol.APIServerPort), Patience: patience}
	for ok := true; ok; ok = retry.Sleep(ctx, retryPause) {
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
