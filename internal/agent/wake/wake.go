// Package wake lets a command on the node tell the agent's service that its inbox has something new.
package wake

import (
	"context"
	"errors"
	"net"
	"os"

	"slipway/internal/agent/records"
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/process"
)

const socketPath = paths.RunDir + "/wake"

// Listen calls woken at each call of Service.
func Listen(ctx context.Context, root records.Root, woken func()) error {
	path := root.Path(socketPath)
	if err := errors.Join(os.MkdirAll(root.Path(paths.RunDir), 0o755), atomicfile.Remove(path)); err != nil {
		return err
	}
	socket, err := (&net.ListenConfig{}).ListenPacket(ctx, "unixgram", path)
	if err != nil {
		return err
	}
	go func() {
		for {
			if _, _, err := socket.ReadFrom(make([]byte, 1)); err != nil {
				return
			}
			woken()
		}
	}()
	return nil
}

func dial(ctx context.Context, root records.Root) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "unixgram", root.Path(socketPath))
}

// Service wakes the service. It starts one that does not listen, which then reads its inbox.
func Service(ctx context.Context, root records.Root) {
	if socket, err := dial(ctx, root); err == nil {
		_, _ = socket.Write([]byte{0})
		socket.Close()
	} else {
		_, _ = process.Output(ctx, "systemctl", "start", "--no-block", systemd.AgentUnit)
	}
}

// IsListening reports whether the service is up.
func IsListening(ctx context.Context, root records.Root) bool {
	socket, err := dial(ctx, root)
	if err == nil {
		socket.Close()
	}
	return err == nil
}
