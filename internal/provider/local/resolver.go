package local

import (
	"context"
	_ "embed"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	"slipway/internal/provider"
)

// resolver is how nodes look names up.
type resolver struct{ servers, search []string }

// parseResolver leaves out the servers that a node cannot reach: on loopback, or by IPv6.
func parseResolver(text string) (r resolver) {
	for line := range strings.Lines(text) {
		switch words := strings.Fields(line); {
		case len(words) < 2:
		case words[0] == "search" && words[1] != ".":
			r.search = words[1:]
		case words[0] == "nameserver":
			if address, err := netip.ParseAddr(words[1]); err == nil && address.Is4() && !address.IsLoopback() {
				r.servers = append(r.servers, words[1])
			}
		}
	}
	return r
}

func (r resolver) String() string {
	var text strings.Builder
	for _, server := range r.servers {
		fmt.Fprintln(&text, "nameserver", server)
	}
	if r.search != nil {
		fmt.Fprintln(&text, "search", strings.Join(r.search, " "))
	}
	return text.String()
}

// resolverFiles are this machine's own, and that of systemd-resolved's servers.
var resolverFiles = []string{"/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"}

// resolver returns this machine's, as it is now.
func (p *Provider) resolver() resolver {
	gateway := resolver{servers: []string{p.address(gatewayHost)}}
	if p.config.Isolated {
		return gateway
	}
	for _, file := range resolverFiles {
		text, _ := os.ReadFile(file)
		if r := parseResolver(string(text)); r.servers != nil {
			return r
		}
	}
	p.warnOfResolver.Do(func() {
		p.cluster.Warn("this machine has no IPv4 DNS server outside its loopback, so nodes can look up no outside name; " +
			"give them /etc/resolv.conf under node.files")
	})
	return gateway
}

//go:embed renew-resolver.sh
var renewScript string

// renewResolver gives a node that has just started the servers that this machine has now.
func (p *Provider) renewResolver(ctx context.Context, machine provider.Machine) error {
	if p.config.Isolated {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if _, err := p.memory.Engine.run(ctx, "exec", machine.Name, "sh", "-c", renewScript, "renew-resolver", p.resolver().String()); err != nil {
		return fmt.Errorf("cannot give %s this machine's DNS servers: %w", machine.Name, err)
	}
	return nil
}
