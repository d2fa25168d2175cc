package agent

import (
	"context"
	"errors"
	"net"
	"os"

	"slipway/internal/node/revision"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/process"
)

const doorbellPath = runDir + "/doorbell"

// listenForDoorbell tells the service that the inbox has something new.
func listenForDoorbell(ctx context.Context) (<-chan struct{}, error) {
	if err := errors.Join(os.MkdirAll(runDir, 0o755), atomicfile.Remove(doorbellPath)); err != nil {
		return nil, err
	}
	socket, err := (&net.ListenConfig{}).ListenPacket(ctx, "unixgram", doorbellPath)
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

// ringDoorbell starts a service that does not listen; it reads its inbox then.
func ringDoorbell(ctx context.Context) {
	if socket, err := (&net.Dialer{}).DialContext(ctx, "unixgram", doorbellPath); err == nil {
		_, _ = socket.Write([]byte{0})
		socket.Close()
	} else {
		_, _ = process.Output(ctx, "systemctl", "start", "--no-block", revision.AgentUnit)
	}
}

func isServing(ctx context.Context) bool {
	socket, err := (&net.Dialer{}).DialContext(ctx, "unixgram", doorbellPath)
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
