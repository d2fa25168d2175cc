package kube

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/transport/spdy"
)

// Tunnel connects to a port on a node's loopback, by forwarding it from a pod on the host's network.
func (c *Client) Tunnel(ctx context.Context, node string, port int) (net.Conn, error) {
	pods, err := c.Core.Pods(meta.NamespaceSystem).List(ctx, meta.ListOptions{FieldSelector: "status.phase=Running,spec.nodeName=" + node})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(pods.Items, func(pod core.Pod) bool { return pod.Spec.HostNetwork })
	if i < 0 {
		return nil, fmt.Errorf("%s runs no pod through which the API could reach it", node)
	}
	transport, upgrader, err := spdy.RoundTripperFor(c.Config)
	if err != nil {
		return nil, err
	}
	address := c.Core.RESTClient().Post().Resource("pods").Namespace(meta.NamespaceSystem).Name(pods.Items[i].Name).SubResource("portforward").URL()
	session, _, err := spdy.NewDialer(upgrader, &http.Client{Transport: transport}, http.MethodPost, address).Dial("portforward.k8s.io")
	if err != nil {
		return nil, err
	}
	// kubelet waits for both streams, though only the second carries anything of use.
	var stream io.ReadWriter
	for _, kind := range []string{core.StreamTypeError, core.StreamTypeData} {
		headers := http.Header{}
		headers.Set(core.StreamType, kind)
		headers.Set(core.PortHeader, strconv.Itoa(port))
		headers.Set(core.PortForwardRequestIDHeader, "0")
		if stream, err = session.CreateStream(headers); err != nil {
			session.Close()
			return nil, err
		}
	}
	near, far := net.Pipe()
	go func() { _, _ = io.Copy(far, stream); far.Close() }()
	go func() { _, _ = io.Copy(stream, far); session.Close() }()
	return near, nil
}
