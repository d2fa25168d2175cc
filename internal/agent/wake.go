package agent

import (
	"context"
	"errors"
	"net"
	"os"

	"slipway/internal/node/systemd"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/process"
)

// The path is that of commit 0beec4b, whose commands may call this agent.
const wakeSocket = runDir + "/doorbell"

// listenForWake tells the service that the inbox has something new.
func listenForWake(ctx context.Context) (<-chan struct{}, error) {
	if err := errors.Join(os.MkdirAll(runDir, 0o755), atomicfile.Remove(wakeSocket)); err != nil {
		return nil, err
	}
	socket, err := (&net.ListenConfig{}).ListenPacket(ctx, "unixgram", wakeSocket)
	if err != nil {
		return nil, err
	}
	rang := make(chan struct{}, 1)
	go func() {
		for {
			if _, _, err := socket.ReadFrom(make([]byte, 1)); err != nil {
				return
			}
			signal(rang)
		}
	}()
	return rang, nil
}

// wakeService starts a service that does not listen; it reads its inbox then.
func wakeService(ctx context.Context) {
	if socket, err := (&net.Dialer{}).DialContext(ctx, "unixgram", wakeSocket); err == nil {
		_, _ = socket.Write([]byte{0})
		socket.Close()
	} else {
		_, _ = process.Output(ctx, "systemctl", "start", "--no-block", systemd.AgentUnit)
	}
}

func isServing(ctx context.Context) bool {
	socket, err := (&net.Dialer{}).DialContext(ctx, "unixgram", wakeSocket)
	if err == nil {
		socket.Close()
	}
	return err == nil
}

// signal wakes whoever waits on a channel with a buffer of one.
func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
