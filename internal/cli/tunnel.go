package cli

import (
	"context"
	"fmt"
	"net"

	"github.com/spf13/cobra"
)

func (a *app) tunnelCommand() *cobra.Command {
	var port uint16
	c := command("tunnel", "Lead a port of this machine to the API, by the way that Slipway takes itself", "slipway tunnel --name prod --port 6443",
		func(ctx context.Context, _ []string) error {
			c, err := a.existing(ctx)
			if err != nil {
				return err
			}
			listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", port))
			if err != nil {
				return fmt.Errorf("%w; choose another --port", err)
			}
			fmt.Printf("Until you press Ctrl-C, use: kubectl --server=https://%s --tls-server-name=%s\n", listener.Addr(), c.ServerName())
			return c.Tunnel(ctx, listener)
		})
	c.Flags().Uint16Var(&port, "port", 0, "the port on 127.0.0.1 (default: a free one)")
	return a.withCluster(c)
}
