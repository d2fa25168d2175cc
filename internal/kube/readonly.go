package kube

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httputil"
	"path"
	"regexp"
	"slices"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// reading passes on the requests that change nothing, with the client's own credential.
func (c *Client) reading() (http.Handler, error) {
	transport, err := rest.TransportFor(c.Config)
	if err != nil {
		return nil, err
	}
	target, _, err := rest.DefaultServerUrlFor(c.Config)
	if err != nil {
		return nil, err
	}
	proxy := &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.URL.RawPath, r.Out.URL.RawQuery = "", r.In.URL.Query().Encode() // The API gets what was judged.
			r.Out.Header = http.Header{"Accept": r.In.Header["Accept"], "Content-Type": r.In.Header["Content-Type"]}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !onlyReads(r) {
			http.Error(w, "this connection may only read", http.StatusMethodNotAllowed)
			return
		}
		proxy.ServeHTTP(w, r)
	}), nil
}

// reachesBeyond matches the subresources that lead into a pod or a node. They take a GET too, and know no dry run.
var reachesBeyond = regexp.MustCompile(`^/api/v1/(proxy/|(namespaces/[^/]+/)?(pods|services|nodes)/[^/]+/(exec|attach|portforward|proxy))`)

func onlyReads(r *http.Request) bool {
	if reachesBeyond.MatchString(r.URL.Path) || path.Clean(r.URL.Path) != r.URL.Path {
		return false
	}
	return r.Method == http.MethodGet || (r.Method == http.MethodPatch && slices.Equal(r.URL.Query()["dryRun"], []string{meta.DryRunAll}))
}

// ServeReadOnly lets another program read the API, by whatever route the client
// has, until ctx ends. The address that it returns is a credential.
func (c *Client) ServeReadOnly(ctx context.Context) (string, error) {
	handler, err := c.reading()
	if err != nil {
		return "", err
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	prefix, routes := "/"+rand.Text(), http.NewServeMux()
	routes.Handle("GET "+prefix+"/", http.StripPrefix(prefix, handler))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // It ends by being closed.
	context.AfterFunc(ctx, func() { server.Close() })
	return "http://" + listener.Addr().String() + prefix, nil
}
