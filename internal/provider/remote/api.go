package remote

import (
	"context"
	"errors"
	"net"

	"golang.org/x/crypto/ssh"

	"slipway/internal/node/protocol"
)

// DialAPI connects to the API's balancer on whichever host answers first.
func DialAPI[Host any](ctx context.Context, hosts []Host, get func(context.Context, Host) (*ssh.Client, error)) (net.Conn, error) {
	type result struct {
		conn net.Conn
		err  error
	}
	results := make(chan result, len(hosts))
	for _, host := range hosts {
		go func() {
			client, err := get(ctx, host)
			var conn net.Conn
			if err == nil {
				conn, err = client.DialContext(ctx, "tcp", protocol.APIAddress)
			}
			results <- result{conn, err}
		}()
	}
	err := errors.New("the cluster has no control-plane host")
	for left := len(hosts); left > 0; left-- {
		first := <-results
		if err = first.err; err == nil {
			go func() {
				for range left - 1 {
					if late := <-results; late.err == nil {
						late.conn.Close()
					}
				}
			}()
			return first.conn, nil
		}
	}
	return nil, err
}
