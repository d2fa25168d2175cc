package awsbed

import (
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/coder/websocket"
)

// mostTunnels is how many an Instance Connect Endpoint has open at once.
const mostTunnels = 20

func (b *Bed) followTunnels(now state) {
	for _, endpoint := range now.Tunnels {
		if !b.network.knows(endpoint.Host) {
			b.report(b.network.name(endpoint.Host, b.Gateway()))
		}
	}
}

// serveTunnel leads only to sshd, and only where security groups let the endpoint in.
func (b *Bed) serveTunnel(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	endpoint, address := b.state().Tunnels[query.Get("instanceConnectEndpointId")], query.Get("privateIpAddress")
	open := b.tunnels.Add(1)
	defer b.tunnels.Add(-1)
	switch {
	case endpoint.Host != r.Host || query.Get("remotePort") != "22":
		http.Error(w, "InvalidParameter: the endpoint or the remote port is not valid", http.StatusBadRequest)
		return
	case open > mostTunnels:
		http.Error(w, "the endpoint has too many connections", http.StatusTooManyRequests)
		return
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	if !slices.Contains(endpoint.Reaches, address) || !b.covers(address) {
		return
	}
	server, err := net.DialTimeout("tcp4", address+":22", 5*time.Second)
	if err != nil {
		return
	}
	client := websocket.NetConn(r.Context(), socket, websocket.MessageBinary)
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	_, _ = io.Copy(client, server)
}
