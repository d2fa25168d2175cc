package provider

import (
	"context"
	"net"
)

// Stream starts a command, and returns a connection to its input and output. It lasts until either side ends it.
func Stream(ctx context.Context, run func(context.Context, Command) error, args ...string) net.Conn {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		_ = run(ctx, Command{Args: args, Stdin: far, Stdout: far}) // The reader sees the connection end.
	}()
	return stream{near, cancel}
}

type stream struct {
	net.Conn
	end func()
}

func (s stream) Close() error {
	s.end()
	return s.Conn.Close()
}
