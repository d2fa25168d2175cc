// Package balancer passes TCP connections on to an API server that is ready.
package balancer

import (
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"slipway/internal/sys/retry"
)

// Balancer spreads connections over the backends.
type Balancer struct {
	// Backends returns the servers' host:port. It is asked again at each check.
	Backends func() []string
	// Preferred is used whenever it is ready.
	Preferred string
	Interval  time.Duration
	// Patience is how long a client is kept waiting while no server accepts.
	Patience time.Duration
	// TriesUnready, if set, says whether clients go to a server while none of several is ready. Otherwise they are refused.
	TriesUnready func() bool

	mu      sync.Mutex
	servers map[string]*server
}

type server struct {
	ready bool
	// silent counts the checks in a row that got no answer at all.
	silent int
	open   map[net.Conn]bool
}

const (
	dialTimeout = time.Second
	// A server that is cut off sends no reset, so its clients would hang on.
	silentChecksToCut = 3
)

// Serve accepts connections until ctx ends.
func (b *Balancer) Serve(ctx context.Context, listener net.Listener) error {
	b.servers = map[string]*server{}
	b.update()
	go b.watch(ctx)
	for {
		if err := b.accept(ctx, listener); err != nil || !b.awaitServer(ctx) {
			return err
		}
		var err error
		if listener, err = (&net.ListenConfig{}).Listen(ctx, "tcp", listener.Addr().String()); err != nil {
			return err
		}
	}
}

// accept closes the listener once no server can be reached. client-go gives up
// at once when it is refused, but tries for ten seconds when it is hung up on,
// and kubelet makes such requests before it starts the API server's new pod.
func (b *Balancer) accept(ctx context.Context, listener net.Listener) error {
	open, shut := context.WithCancel(ctx)
	defer shut()
	context.AfterFunc(open, func() { listener.Close() })
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			if !b.forward(ctx, client) && b.Patience == 0 {
				shut()
			}
		}()
	}
}

func (b *Balancer) awaitServer(ctx context.Context) bool {
	searching, found := context.WithCancel(ctx)
	defer found()
	for retry.Sleep(searching, 100*time.Millisecond) {
		// All at once, as a dial to a machine that is off takes its whole time.
		b.update()
		for _, address := range b.candidates() {
			go func() {
				if conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(searching, "tcp", address); err == nil {
					conn.Close()
					found()
				}
			}()
		}
	}
	return ctx.Err() == nil
}

func (b *Balancer) update() map[string]*server {
	b.mu.Lock()
	defer b.mu.Unlock()
	if addresses := b.Backends(); len(addresses) > 0 {
		maps.DeleteFunc(b.servers, func(address string, _ *server) bool { return !slices.Contains(addresses, address) })
		for _, address := range addresses {
			if b.servers[address] == nil {
				b.servers[address] = &server{open: map[net.Conn]bool{}}
			}
		}
	}
	return maps.Clone(b.servers)
}

func (b *Balancer) watch(ctx context.Context) {
	client, checking := newChecker(), sync.Map{}
	for ticker := time.NewTicker(b.Interval); ; {
		servers := b.update()
		for address, s := range servers {
			if _, busy := checking.Load(address); !busy && len(servers) > 1 {
				checking.Store(address, true)
				go func() {
					defer checking.Delete(address)
					b.check(ctx, client, address, s)
				}()
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (b *Balancer) check(ctx context.Context, client checker, address string, s *server) {
	ready, answered := client.ask(ctx, address)
	b.mu.Lock()
	defer b.mu.Unlock()
	s.ready = ready
	s.silent++
	if answered {
		s.silent = 0
	}
	anotherIsReady := slices.ContainsFunc(slices.Collect(maps.Values(b.servers)), func(s *server) bool { return s.ready })
	if s.silent >= silentChecksToCut && anotherIsReady {
		for conn := range s.open {
			conn.Close()
		}
	}
}

// candidates orders the servers from the most promising to the least.
func (b *Balancer) candidates() []string {
	addresses, isAnyReady := b.ranked()
	if !isAnyReady && len(addresses) > 1 && b.TriesUnready != nil && !b.TriesUnready() {
		return nil
	}
	return addresses
}

func (b *Balancer) ranked() (addresses []string, isAnyReady bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	addresses = slices.Collect(maps.Keys(b.servers))
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	rank := func(address string) int {
		switch s := b.servers[address]; {
		case s.ready && address == b.Preferred:
			return 0
		case s.ready:
			return 1
		default:
			return 2 + min(s.silent, 1)
		}
	}
	slices.SortStableFunc(addresses, func(x, y string) int { return rank(x) - rank(y) })
	return addresses, len(addresses) > 0 && b.servers[addresses[0]].ready
}

func (b *Balancer) forward(ctx context.Context, client net.Conn) (served bool) {
	defer client.Close()
	for limit := time.Now().Add(b.Patience); !b.connect(ctx, client); {
		if time.Now().After(limit) || !retry.Sleep(ctx, 100*time.Millisecond) {
			return false
		}
	}
	return true
}

// connect serves a client to its end, if any server accepts.
func (b *Balancer) connect(ctx context.Context, client net.Conn) bool {
	for _, address := range b.candidates() {
		backend, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
		if err != nil {
			b.with(address, func(s *server) { s.ready = false })
			continue
		}
		b.with(address, func(s *server) { s.open[backend] = true })
		splice(client, backend)
		b.with(address, func(s *server) { delete(s.open, backend) })
		return true
	}
	return false
}

func (b *Balancer) with(address string, change func(*server)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s := b.servers[address]; s != nil {
		change(s)
	}
}

// splice copies both ways until either side ends; TLS has no use for half a connection.
func splice(client, backend net.Conn) {
	defer backend.Close()
	done := make(chan struct{}, 2)
	for _, pair := range [][2]net.Conn{{client, backend}, {backend, client}} {
		go func() {
			_, _ = io.Copy(pair[0], pair[1])
			done <- struct{}{}
		}()
	}
	<-done
}
