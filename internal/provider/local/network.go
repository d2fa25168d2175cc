package local

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
)

// The last byte of each address in the cluster's /24. Control-plane nodes
// have fixed places, so the front never needs to be told of one.
const (
	gatewayHost      = 1
	frontHost        = 2
	controlPlaneBase = 10
	mostControlPlane = 5
	firstWorkerHost  = 20
)

func (p *Provider) networkName() string { return "slipway-" + p.cluster.Name + "-" + p.cluster.UID[:6] }
func (p *Provider) frontName() string   { return p.cluster.Name + "-api" }

func (p *Provider) address(host int) string {
	return strings.TrimSuffix(p.memory.Subnet, "0/24") + strconv.Itoa(host)
}

// hardwareAddress stays the same across restarts, so neighbours' caches stay right.
func hardwareAddress(address string) string {
	return append(net.HardwareAddr{0x02, 0x42}, net.ParseIP(address).To4()...).String()
}

func (p *Provider) addressFor(machine provider.Machine) string {
	if machine.Pool == revision.ControlPlanePool {
		number, _ := strconv.Atoi(machine.Name[strings.LastIndex(machine.Name, "-")+1:])
		return p.address(controlPlaneBase + number)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for host := firstWorkerHost; machine.Address == ""; host++ {
		if !p.taken[p.address(host)] {
			machine.Address = p.address(host)
		}
	}
	p.taken[machine.Address] = true
	return machine.Address
}

func (p *Provider) hasNetwork(ctx context.Context) (bool, error) {
	names, err := p.memory.Engine.lines(ctx, "network", "ls", "--format={{.Name}}")
	return slices.Contains(names, p.networkName()), err
}

var subnetPattern = regexp.MustCompile(`[0-9.]+\.0/24`)

func (p *Provider) ensureNetwork(ctx context.Context) error {
	exists, err := p.hasNetwork(ctx)
	if err != nil || (exists && p.memory.Subnet != "") {
		return err
	} else if exists {
		// The state was lost, and has been restored from a backup that had none.
		described, err := p.memory.Engine.run(ctx, "network", "inspect", p.networkName())
		p.memory.Subnet = subnetPattern.FindString(described)
		return errors.Join(err, p.cluster.Remember(p.memory))
	}
	for _, subnet := range p.candidateSubnets() {
		p.memory.Subnet = subnet
		if err := p.cluster.Remember(p.memory); err != nil {
			return err
		}
		args := []string{"network", "create", "--subnet=" + subnet, "--gateway=" + p.address(gatewayHost), "--label=" + clusterLabel + "=" + p.cluster.UID}
		if p.memory.Engine == podman {
			args = append(args, "--disable-dns", "--opt=mtu="+strconv.Itoa(hostMTU()))
		} else {
			args = append(args, "--opt=com.docker.network.driver.mtu="+strconv.Itoa(hostMTU()))
		}
		if err = p.memory.Engine.change(ctx, append(args, p.networkName())...); err == nil {
			return nil
		}
	}
	return fmt.Errorf("cannot make the cluster's network; name a free range in provider.local.subnet: %w", err)
}

// candidateSubnets are tried in turn, since the engine refuses one that is in use.
func (p *Provider) candidateSubnets() []string {
	if p.config.Subnet != "" {
		return []string{p.config.Subnet}
	}
	var subnets []string
	if p.memory.Subnet != "" {
		subnets = append(subnets, p.memory.Subnet)
	}
	base := netip.MustParsePrefix(spec.LocalSubnets).Addr().As4()
	for _, third := range rand.Perm(256)[:12] {
		subnets = append(subnets, fmt.Sprintf("%d.%d.%d.0/24", base[0], base[1], third))
	}
	return subnets
}

// hostMTU is the smallest of this machine's links, such as a VPN's.
func hostMTU() int {
	mtu := 1500
	links, _ := net.Interfaces()
	for _, link := range links {
		if link.Flags&net.FlagUp != 0 && link.MTU >= 1280 {
			mtu = min(mtu, link.MTU)
		}
	}
	return mtu
}

func (p *Provider) removeNetwork(ctx context.Context) error {
	if exists, err := p.hasNetwork(ctx); !exists {
		return err
	}
	return p.memory.Engine.change(ctx, "network", "rm", p.networkName())
}

// ensureFront runs the balancer that publishes the API on loopback. Being no
// node, it keeps the endpoint the same whichever nodes come and go.
func (p *Provider) ensureFront(ctx context.Context, agentPath string) error {
	if ids, err := p.memory.Engine.lines(ctx, "ps", "--quiet", p.filter(), "--filter=name=^/?"+p.frontName()+"$"); err != nil ||
		(len(ids) > 0 && p.memory.APIPort != 0) {
		return err
	}
	if p.memory.APIPort == 0 {
		listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		p.memory.APIPort = int(netip.MustParseAddrPort(listener.Addr().String()).Port())
		listener.Close()
		if err := p.cluster.Remember(p.memory); err != nil {
			return err
		}
	}
	args := append(p.containerArgs(p.frontName(), p.address(frontHost)), "--cap-drop=ALL", "--read-only",
		"--publish="+p.Endpoint()+":"+protocol.BalancerPort, p.image, agentPath, "balance")
	for number := 1; number <= mostControlPlane; number++ {
		args = append(args, p.address(controlPlaneBase+number))
	}
	return p.launch(ctx, p.frontName(), args)
}
