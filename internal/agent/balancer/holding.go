package balancer

import (
	"context"
	"errors"
	"net"
	"time"

	"slipway/internal/sys/retry"
)

// HoldingProxy keeps clients waiting until one server is ready. client-go doubles its
// pause at every refusal, so a watch would stay deaf long after a restart.
type HoldingProxy struct {
	// Server is the host:port.
	Server string
	// Patience is the longest wait. client-go tries again when it is hung up on.
	Patience time.Duration
}

// Serve accepts connections until ctx ends.
func (l HoldingProxy) Serve(ctx context.Context, listener net.Listener) error {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	checker := newChecker()
	defer checker.CloseIdleConnections()
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			defer client.Close()
			if !l.await(ctx, checker) {
				return
			}
			if server, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", l.Server); err == nil {
				splice(client, server)
			}
		}()
	}
}

// await reports whether to let a client in. A server that was up all the while
// is not just starting, and may be of use even though it is not ready.
func (l HoldingProxy) await(ctx context.Context, checker checker) bool {
	wasDown := false
	for limit := time.Now().Add(l.Patience); time.Now().Before(limit) && ctx.Err() == nil; retry.Sleep(ctx, 200*time.Millisecond) {
		ready, answered := checker.ask(ctx, l.Server)
		if ready {
			return true
		}
		wasDown = wasDown || !answered
	}
	return !wasDown
}
