// Package remote keeps SSH connections, and runs commands over them.
package remote

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

const connectTimeout = 10 * time.Second

// Pool keeps one connection to each host, and makes a new one when it drops.
// The zero value is ready to use.
type Pool struct {
	mu    sync.Mutex
	slots map[string]*slot
}

type slot struct {
	connecting sync.Mutex
	client     atomic.Pointer[ssh.Client]
}

// Get returns a host's connection, which it makes if there is none.
func (p *Pool) Get(host string, connect func() (*ssh.Client, error)) (*ssh.Client, error) {
	p.mu.Lock()
	if p.slots == nil {
		p.slots = map[string]*slot{}
	}
	if p.slots[host] == nil {
		p.slots[host] = &slot{}
	}
	s := p.slots[host]
	p.mu.Unlock()
	s.connecting.Lock()
	defer s.connecting.Unlock()
	if client := s.client.Load(); client != nil {
		return client, nil
	}
	client, err := connect()
	if err != nil {
		return nil, err
	}
	s.client.Store(client)
	go func() {
		_ = client.Wait() // The commands that it cut off say why.
		s.client.CompareAndSwap(client, nil)
	}()
	return client, nil
}

// Drop ends all connections, where waiting for them to go silent would take too long.
func (p *Pool) Drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.slots {
		if client := s.client.Swap(nil); client != nil {
			client.Close()
		}
	}
}

// Dialer is the way to a host.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// Connect logs in to a host. explain words a login that failed.
func Connect(ctx context.Context, dial Dialer, host, address string, config *ssh.ClientConfig, explain func(error) error) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("host %s is down or cannot be reached: %w", host, err)
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	secured, channels, requests, err := ssh.NewClientConn(closeWhenSilent(conn), address, config)
	if err != nil {
		return nil, explain(err)
	}
	client := ssh.NewClient(secured, channels, requests)
	go keepAlive(client)
	return client, nil
}
