package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/cri"
	"slipway/internal/agent/network"
	"slipway/internal/kube/smoke"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// callTimeout is for one try. A packet that is dropped gets no answer at all.
const callTimeout = 2 * time.Second

func dialFrom(ctx context.Context, pod cri.Sandbox, transport, address string) (net.Conn, error) {
	return network.In(pod.PID, func() (net.Conn, error) {
		return (&net.Dialer{Timeout: callTimeout}).DialContext(ctx, transport, address)
	})
}

// reachAny returns nil if a pod can connect to one of the addresses, or there is none.
func reachAny(ctx context.Context, pod cri.Sandbox, addresses []string) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan error, len(addresses))
	for _, address := range addresses {
		go func() {
			conn, err := dialFrom(ctx, pod, "tcp", address)
			if err == nil {
				conn.Close()
			}
			outcomes <- err
		}()
	}
	for range addresses {
		if err = <-outcomes; err == nil {
			break
		}
	}
	return err
}

// resolve asks the pod's name servers in turn, as its resolver would.
func resolve(ctx context.Context, pod cri.Sandbox, name string) error {
	err := errors.New("kubelet gave it no name server")
	for _, server := range pod.DNS {
		resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return dialFrom(ctx, pod, network, net.JoinHostPort(server, "53"))
		}}
		asking, cancel := context.WithTimeout(ctx, callTimeout)
		_, err = resolver.LookupIP(asking, "ip4", name+".")
		cancel()
		if err == nil {
			return nil
		}
		// Its own text would name the node's name server, which was not asked.
		if cause, ok := errors.AsType[*net.DNSError](err); ok {
			err = fmt.Errorf("its name server %s: %s", server, cause.Err)
		}
	}
	return err
}

// answer is longer than a packet, so that a wrong MTU shows.
var answer = bytes.Repeat([]byte("slipway\n"), 4<<10)

// serveIn answers on the pod's address until stop is called.
func serveIn(ctx context.Context, pod cri.Sandbox) (stop func() error, err error) {
	listener, err := network.In(pod.PID, func() (net.Listener, error) {
		return (&net.ListenConfig{}).Listen(ctx, "tcp4", ":"+strconv.Itoa(smoke.Port))
	})
	if err != nil {
		return nil, err
	}
	server := &http.Server{ReadHeaderTimeout: callTimeout,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(answer) })}
	go func() { _ = server.Serve(listener) }()
	return func() error { return errors.Join(listener.Close(), server.Close()) }, nil
}

func checkAnswer(got []byte) error {
	if !bytes.Equal(got, answer) {
		return errors.New("something other than the pod answered")
	}
	return nil
}

// Answer listens in one of the node's pods, and calls that pod's Service from the node.
func (n Node) Answer(ctx context.Context, backend protocol.Backend) error {
	pod, err := n.Runtime.SandboxByUID(ctx, backend.PodUID)
	if err != nil {
		return err
	}
	stop, err := serveIn(ctx, pod)
	if err != nil {
		return err
	}
	defer stop() //nolint:errcheck // Nothing is written.
	// kube-proxy writes its rules at most once a second.
	return retry.For(ctx, 3*time.Second, 50*time.Millisecond, func(ctx context.Context) error { return fetch(ctx, backend.Service) })
}

func fetch(ctx context.Context, address string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address, nil)
	if err != nil {
		return err
	}
	// A call that comes before kube-proxy's rule is lost, so it is soon given up for a new one.
	dialer := &net.Dialer{Timeout: 300 * time.Millisecond}
	response, err := (&http.Client{Transport: &http.Transport{DialContext: dialer.DialContext, DisableKeepAlives: true}}).Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(len(answer))))
	if err != nil {
		return err
	}
	return checkAnswer(body)
}

// apiService returns the address of the one Service that every cluster has.
func (n Node) apiService(ctx context.Context) ([]string, error) {
	service, err := n.Client.Core.Services(meta.NamespaceDefault).Get(ctx, "kubernetes", meta.GetOptions{})
	if err != nil {
		return nil, err
	}
	return []string{net.JoinHostPort(service.Spec.ClusterIP, "443")}, nil
}

// podsElsewhere returns the addresses of some DNS pods on other nodes: the pods that every cluster has.
func (n Node) podsElsewhere(ctx context.Context) (addresses []string, err error) {
	const enough = 3
	endpoints, err := smoke.ReadyEndpoints(ctx, n.Client, meta.NamespaceSystem, "kube-dns")
	for _, endpoint := range endpoints {
		if endpoint.NodeName != nil && *endpoint.NodeName != n.Name && len(addresses) < enough {
			addresses = append(addresses, net.JoinHostPort(endpoint.Addresses[0], "53"))
		}
	}
	return addresses, err
}
