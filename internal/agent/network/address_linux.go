package network

import (
	"encoding/binary"
	"errors"
	"net"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// addressLifetime makes the kernel drop a held address that is not renewed,
// so an agent that dies does not keep it.
const addressLifetime = 10

// HoldAddress adds or renews a floating address on the interface that has the
// node's own, and tells the neighbours; or it gives the address up.
func HoldAddress(own, floating string, hold bool) error {
	link, _, err := linkOf(own)
	if err != nil {
		return err
	}
	ip := net.ParseIP(floating).To4()
	address := &netlink.Addr{IPNet: &net.IPNet{IP: ip, Mask: net.CIDRMask(32, 32)}, ValidLft: addressLifetime, PreferedLft: addressLifetime}
	if !hold {
		if err := netlink.AddrDel(link, address); !errors.Is(err, unix.EADDRNOTAVAIL) {
			return err
		}
		return nil
	}
	if err := netlink.AddrReplace(link, address); err != nil {
		return err
	}
	return announce(link.Attrs(), ip)
}

// announce broadcasts a gratuitous ARP request.
func announce(link *netlink.LinkAttrs, ip net.IP) error {
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	// Ethernet, IPv4, the lengths of their addresses, and "request".
	header := []byte{0, 1, 8, 0, 6, 4, 0, 1}
	packet := slices.Concat(header, []byte(link.HardwareAddr), []byte(ip), make([]byte, 6), []byte(ip))
	protocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ARP))
	return unix.Sendto(socket, packet, 0, &unix.SockaddrLinklayer{Protocol: protocol, Ifindex: link.Index, Halen: 6,
		Addr: [8]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}})
}
