package agent

import (
	"context"
	"log"
	"net"
	"time"

	"slipway/internal/agent/balancer"
	"slipway/internal/agent/host"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// Balance serves the API on the node's balancer port. With addresses, it is
// the front of a local cluster instead, and runs on no node.
func Balance(ctx context.Context, addresses []string) error {
	b := &balancer.Balancer{Interval: 500 * time.Millisecond, Backends: func() []string { return apiServers(addresses) }}
	listen := ":" + revision.BalancerPort
	if len(addresses) == 0 {
		var identity revision.Identity
		if _, err := readJSON(identityPath, &identity); err != nil {
			return err
		}
		b.Backends = func() []string { return apiServers(host.ControlPlane()) }
		b.Preferred = net.JoinHostPort(identity.Address, revision.APIServerPort)
		if identity.Pool != revision.ControlPlanePool {
			// Workers are many, and their clients back off for long after a refusal.
			listen, b.Interval, b.Patience = revision.APIAddress, 3*time.Second, patience
		} else {
			go serveLobby(ctx)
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

// serveLobby outlasts its own failures, which must not take the balancer down.
func serveLobby(ctx context.Context) {
	lobby := balancer.Lobby{Server: net.JoinHostPort("127.0.0.1", revision.APIServerPort), Patience: patience}
	for ok := true; ok; ok = retry.Sleep(ctx, retryPause) {
		listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", revision.LobbyAddress)
		if err == nil {
			err = lobby.Serve(ctx, listener)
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
		servers = append(servers, net.JoinHostPort(address, revision.APIServerPort))
	}
	return servers
}
