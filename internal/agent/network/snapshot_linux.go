package network

import (
	"errors"
	"net"
	"slices"

	"github.com/google/nftables"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

func hasProxyRules() bool {
	table := &nftables.Table{Family: nftables.TableFamilyIPv4, Name: proxyTableName}
	rules, err := (&nftables.Conn{}).GetRules(table, &nftables.Chain{Name: "services", Table: table})
	return err == nil && len(rules) > 0
}

func readLink(address string, earlier *Snapshot) (state Link, err error) {
	link, subnet, err := linkOf(address)
	if err == nil {
		state.CIDR = subnet.String()
	} else if earlier != nil {
		link, err = netlink.LinkByIndex(earlier.Link.Index)
	}
	if err != nil {
		return state, err
	}
	state.Index, state.Up, state.MTU = link.Attrs().Index, link.Attrs().Flags&net.FlagUp != 0, link.Attrs().MTU
	routes, err := netlink.RouteList(nil, netlink.FAMILY_V4)
	for _, route := range routes {
		// Routing daemons and the kernel look after their own.
		byHand := slices.Contains([]netlink.RouteProtocol{unix.RTPROT_BOOT, unix.RTPROT_STATIC, unix.RTPROT_DHCP}, route.Protocol)
		if byHand && (route.LinkIndex == state.Index || route.LinkIndex <= 1) && len(route.MultiPath) == 0 {
			state.Routes = append(state.Routes, Route{Destination: route.Dst.String(), Gateway: route.Gw.String(), Source: route.Src.String(),
				LinkIndex: route.LinkIndex, Type: route.Type, Protocol: int(route.Protocol), Scope: int(route.Scope), Metric: route.Priority})
		}
	}
	return state, err
}

func (r Route) netlink() *netlink.Route {
	return &netlink.Route{Dst: parseRange(r.Destination), Gw: net.ParseIP(r.Gateway), Src: net.ParseIP(r.Source), LinkIndex: r.LinkIndex,
		Type: r.Type, Protocol: netlink.RouteProtocol(r.Protocol), Scope: netlink.Scope(r.Scope), Priority: r.Metric}
}

func restoreLink(old, now Link) error {
	link, err := netlink.LinkByIndex(old.Index)
	if err != nil {
		return err
	}
	if old.MTU != now.MTU {
		err = netlink.LinkSetMTU(link, old.MTU)
	}
	if old.Up && !now.Up {
		err = errors.Join(err, netlink.LinkSetUp(link))
	}
	if address, parseErr := netlink.ParseAddr(old.CIDR); parseErr == nil && now.CIDR == "" {
		err = errors.Join(err, netlink.AddrReplace(link, address))
	}
	for _, route := range now.Routes {
		if !slices.Contains(old.Routes, route) {
			err = errors.Join(err, netlink.RouteDel(route.netlink()))
		}
	}
	// A gateway must have its own route first.
	slices.SortStableFunc(old.Routes, func(a, b Route) int { return b.Scope - a.Scope })
	for _, route := range old.Routes {
		if !slices.Contains(now.Routes, route) {
			err = errors.Join(err, netlink.RouteReplace(route.netlink()))
		}
	}
	return err
}
