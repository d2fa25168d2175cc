package kube

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/rest"

	"slipway/internal/node/protocol"
)

// plainHTTP2 lets all requests share one stream, which SSH has encrypted.
func plainHTTP2() *http.Protocols {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &protocols
}

// ForReader returns a client whose requests go over a stream that ServeReader answers.
func ForReader(dial func(context.Context) (net.Conn, error)) (*Client, error) {
	client, err := New(&rest.Config{Host: "http://" + protocol.APIAddress, Transport: &http.Transport{Protocols: plainHTTP2(), MaxConnsPerHost: 1,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }}})
	if err == nil {
		client.HidesSecrets = true
	}
	return client, err
}

// ServeReader answers the reads and dry runs that come on one stream, until that ends. It gives no Secret's value away.
func (c *Client) ServeReader(ctx context.Context, in io.Reader, out io.Writer) error {
	handler, err := c.reading()
	if err != nil {
		return err
	}
	near, far := net.Pipe()
	defer far.Close()
	go func() { _, _ = io.Copy(far, in); far.Close() }()
	listener := make(connections, 1)
	listener <- near
	close(listener)
	server := &http.Server{Handler: hidingSecrets(handler), Protocols: plainHTTP2(), ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	_ = server.Serve(listener) // It ends at once, and the connection is served on.
	_, err = io.Copy(out, far)
	if errors.Is(err, io.ErrClosedPipe) {
		return nil
	}
	return err
}

// connections is a listener for some that are open already.
type connections chan net.Conn

func (l connections) Accept() (net.Conn, error) {
	if conn, isOpen := <-l; isOpen {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (connections) Close() error   { return nil }
func (connections) Addr() net.Addr { return &net.UnixAddr{} }
