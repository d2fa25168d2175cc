package cluster

import (
	"context"
	"io"
	"net"

	"k8s.io/client-go/rest"
)

// ServerName is the name that the API's certificate has.
func (c *Cluster) ServerName() string {
	host, _, _ := net.SplitHostPort(c.client.Backend.Machines.Endpoint())
	return host
}

// Tunnel passes each connection on to the API, by the CLI's own way, until ctx ends. TLS and sign-in stay the client's.
func (c *Cluster) Tunnel(ctx context.Context, listener net.Listener) error {
	var route rest.Config
	c.client.Backend.RouteAPI(&route)
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		client, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			defer client.Close()
			server, err := route.Dial(ctx, "tcp", "")
			if err != nil {
				c.client.Warn(err.Error())
				return
			}
			go func() {
				defer server.Close()
				_, _ = io.Copy(server, client)
			}()
			_, _ = io.Copy(client, server)
		}()
	}
}
