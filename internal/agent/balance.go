package agent

import (
	"context"
	"net"
	"time"

	"slipway/internal/agent/machine"
	"slipway/internal/balancer"
	"slipway/internal/revision"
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
		b.Backends = func() []string { return apiServers(machine.ControlPlane()) }
		b.Preferred = net.JoinHostPort(identity.Address, revision.APIServerPort)
		if identity.Pool != revision.ControlPlanePool {
			// Workers are many, and their clients back off for long after a refusal.
			listen, b.Interval, b.Patience = revision.APIAddress, 3*time.Second, 8*time.Second
		}
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", listen)
	if err != nil {
		return err
	}
	return b.Serve(ctx, listener)
}

func apiServers(addresses []string) []string {
	var servers []string
	for _, address := range addresses {
		servers = append(servers, net.JoinHostPort(address, revision.APIServerPort))
	}
	return servers
}
