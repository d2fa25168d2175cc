package network

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/atomicfile"
)

const (
	// ownRoutes is the protocol number that tells Slipway's routes from all others.
	ownRoutes  = netlink.RouteProtocol(83)
	tunnelName = "slipway0"
	tunnelID   = 83
	tunnelPort = 8472
)

// Ensure makes the node's network fit the view. It changes only what does not.
func Ensure(view View) error {
	link, subnet, err := linkOf(view.Self.Address)
	if err != nil {
		return err
	}
	// Without a default route, a Service's address would be unreachable before kube-proxy saw it.
	routes := []netlink.Route{{Dst: parseRange(view.Ranges.ServiceCIDR), LinkIndex: link.Attrs().Index, Src: net.ParseIP(view.Self.Address),
		Scope: netlink.SCOPE_LINK}}
	if !view.Ranges.Managed || view.Self.PodCIDR == "" {
		return setRoutes(routes)
	}
	var troubles []error
	for _, peer := range view.Others {
		route := netlink.Route{Dst: parseRange(peer.PodCIDR), Gw: net.ParseIP(peer.Address), LinkIndex: link.Attrs().Index}
		if route.Dst == nil || route.Gw == nil {
			continue
		}
		if view.Ranges.Tunnel || !subnet.Contains(route.Gw) {
			troubles = append(troubles, viaTunnel(&route, link, view.Self))
		}
		routes = append(routes, route)
	}
	troubles = append(troubles, setRoutes(routes), setRules(view.Ranges))
	if _, err := os.Stat(paths.CNIConfig); err != nil {
		if err := view.Admit(); err != nil {
			return errors.Join(append(troubles, err)...)
		}
	}
	return errors.Join(append(troubles, writeCNIConfig(view.Self.PodCIDR, link.Attrs().MTU))...)
}

func parseRange(text string) *net.IPNet {
	_, network, _ := net.ParseCIDR(text)
	return network
}

func linkOf(address string) (netlink.Link, *net.IPNet, error) {
	all, err := netlink.AddrList(nil, netlink.FAMILY_V4)
	if err != nil {
		return nil, nil, err
	}
	for _, found := range all {
		if found.IP.String() == address {
			link, err := netlink.LinkByIndex(found.LinkIndex)
			return link, found.IPNet, err
		}
	}
	return nil, nil, fmt.Errorf("no interface has the node's address %s", address)
}

func setRoutes(wanted []netlink.Route) error {
	present, err := netlink.RouteListFiltered(netlink.FAMILY_V4, &netlink.Route{Protocol: ownRoutes}, netlink.RT_FILTER_PROTOCOL)
	key := func(r netlink.Route) string { return fmt.Sprint(r.Dst, r.Gw, r.LinkIndex) }
	missing := map[string]netlink.Route{}
	for _, route := range wanted {
		missing[key(route)] = route
	}
	for _, route := range present {
		if _, isWanted := missing[key(route)]; !isWanted {
			err = errors.Join(err, netlink.RouteDel(&route))
		}
		delete(missing, key(route))
	}
	for _, route := range missing {
		route.Protocol = ownRoutes
		err = errors.Join(err, netlink.RouteReplace(&route))
	}
	return err
}

// viaTunnel sends a route through VXLAN, for a peer beyond a router. Each end's
// hardware address follows from its node's address, so none need be exchanged.
func viaTunnel(route *netlink.Route, parent netlink.Link, self protocol.Peer) error {
	own := net.ParseIP(self.Address)
	tunnel, err := netlink.LinkByName(tunnelName)
	if err != nil {
		tunnel = &netlink.Vxlan{LinkAttrs: netlink.LinkAttrs{Name: tunnelName, HardwareAddr: tunnelEnd(own), MTU: parent.Attrs().MTU - vxlanOverhead},
			VxlanId: tunnelID, Port: tunnelPort, SrcAddr: own, VtepDevIndex: parent.Attrs().Index}
		if err := netlink.LinkAdd(tunnel); err != nil {
			return fmt.Errorf("cannot make a VXLAN link: %w", err)
		}
	}
	// The node's own traffic takes its pod range's first address, so that answers return through the tunnel.
	address := &netlink.Addr{IPNet: &net.IPNet{IP: parseRange(self.PodCIDR).IP, Mask: net.CIDRMask(32, 32)}}
	index, peer := tunnel.Attrs().Index, route.Gw
	route.LinkIndex, route.Gw, route.Flags = index, route.Dst.IP, int(netlink.FLAG_ONLINK)
	return errors.Join(netlink.AddrReplace(tunnel, address), netlink.LinkSetUp(tunnel),
		netlink.NeighSet(&netlink.Neigh{LinkIndex: index, State: netlink.NUD_PERMANENT, IP: route.Gw, HardwareAddr: tunnelEnd(peer)}),
		netlink.NeighSet(&netlink.Neigh{LinkIndex: index, State: netlink.NUD_PERMANENT, IP: peer, HardwareAddr: tunnelEnd(peer), Family: unix.AF_BRIDGE,
			Flags: netlink.NTF_SELF}))
}

func tunnelEnd(address net.IP) net.HardwareAddr {
	return slices.Concat(net.HardwareAddr{0x02, tunnelID}, net.HardwareAddr(address.To4()))
}

// Remove takes the pod network, and kube-proxy's rules, off the node.
func Remove() error {
	err := errors.Join(setRoutes(nil), removeTables(tableName, proxyTableName), atomicfile.Remove(paths.CNIConfig), os.RemoveAll("/run/cni-ipam"))
	if tunnel, missing := netlink.LinkByName(tunnelName); missing == nil {
		err = errors.Join(err, netlink.LinkDel(tunnel))
	}
	return err
}
