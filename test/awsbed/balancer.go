package awsbed

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"time"
)

// balancer is a network load balancer, at an address of its own. A target is healthy if it takes a connection.
type balancer struct {
	address   string
	listeners map[int]net.Listener
}

func (b *Bed) followBalancers(now state) {
	for _, record := range now.Balancers {
		if b.balancers[record.Name] == nil {
			b.balancers[record.Name] = &balancer{address: must(b.network.hold()), listeners: map[int]net.Listener{}}
			if err := b.network.name(record.Name, b.balancers[record.Name].address); err != nil {
				b.t.Errorf("awsbed: %v", err)
			}
		}
		for port := range record.Ports {
			if l := b.balancers[record.Name]; l.listeners[port] == nil {
				l.listeners[port] = must(net.Listen("tcp4", fmt.Sprint(l.address, ":", port)))
				go b.balance(l.listeners[port], record.Name, port)
			}
		}
	}
}

func (l *balancer) close() {
	for _, listener := range l.listeners {
		listener.Close()
	}
}

func (b *Bed) balance(listener net.Listener, name string, port int) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			targets := b.targets(name, port)
			for _, index := range rand.Perm(len(targets)) {
				if server, err := net.DialTimeout("tcp4", targets[index], time.Second); err == nil {
					go func() {
						_, _ = io.Copy(server, client)
						server.Close()
					}()
					_, _ = io.Copy(client, server)
					return
				}
			}
		}()
	}
}

// targets returns the host:port of each running instance that a listener leads to.
func (b *Bed) targets(name string, port int) (addresses []string) {
	now := b.state()
	for _, record := range now.Balancers {
		for _, t := range record.Ports[port] {
			instance, ok := now.find(func(i Instance) bool { return i.State == "running" && (i.ID == t.ID || i.Address == t.ID) })
			if ok && record.Name == name && b.covers(instance.Address) {
				addresses = append(addresses, fmt.Sprint(instance.Address, ":", t.Port))
			}
		}
	}
	return addresses
}

func (b *Bed) covers(address string) bool {
	return netip.MustParsePrefix(b.VPC()).Contains(netip.MustParseAddr(address))
}
