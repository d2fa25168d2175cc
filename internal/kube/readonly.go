package kube

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httputil"
	"time"

	"k8s.io/client-go/rest"
)

// ServeReadOnly lets another program read the API, by whatever route the client
// has, until ctx ends. The address that it returns is a credential.
func (c *Client) ServeReadOnly(ctx context.Context) (string, error) {
	transport, err := rest.TransportFor(c.Config)
	if err != nil {
		return "", err
	}
	target, _, err := rest.DefaultServerUrlFor(c.Config)
	if err != nil {
		return "", err
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	prefix, routes := "/"+rand.Text(), http.NewServeMux()
	routes.Handle("GET "+prefix+"/", http.StripPrefix(prefix, &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Upgrade") // exec is a GET too.
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // It ends by being closed.
	context.AfterFunc(ctx, func() { server.Close() })
	return "http://" + listener.Addr().String() + prefix, nil
}
