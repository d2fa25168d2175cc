package workload

import (
	"context"
	"fmt"
	"net"
	"time"

	"slipway/internal/sys/retry"
)

// AwaitDNS returns once cluster DNS answers at its Service's address, which
// takes kube-proxy, the pod network and CoreDNS all to work.
func AwaitDNS(ctx context.Context, address string, limit time.Duration) error {
	if awaitName(ctx, address, "kubernetes.default.svc.cluster.local.", limit) != nil {
		return fmt.Errorf("cluster DNS does not answer at %s within %s; see kubectl -n kube-system get pods", address, limit)
	}
	return nil
}

// AwaitName returns once each of the DNS servers knows a name.
func AwaitName(ctx context.Context, name string, servers []string, limit time.Duration) error {
	for _, server := range servers {
		if awaitName(ctx, server, name, limit) != nil {
			return fmt.Errorf("the DNS pod at %s does not know %s within %s", server, name, limit)
		}
	}
	return nil
}

func awaitName(ctx context.Context, address, name string, limit time.Duration) error {
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, network, net.JoinHostPort(address, "53"))
	}}
	return retry.For(ctx, limit, 50*time.Millisecond, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
		defer cancel()
		_, err := resolver.LookupIP(ctx, "ip4", name)
		return err
	})
}
