// Package instanceconnect reaches sshd in a VPC through an EC2 Instance Connect Endpoint.
package instanceconnect

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/coder/websocket"
)

// Endpoint is one, by its id and its DNS name.
type Endpoint struct{ ID, Host string }

// Dial connects to the host:port of an instance, by its private address. The connection outlives ctx, for an hour at most.
func (e Endpoint) Dial(ctx context.Context, cfg aws.Config, address string) (net.Conn, error) {
	signed, err := e.sign(ctx, cfg, address, time.Now())
	if err != nil {
		return nil, err
	}
	socket, answer, err := websocket.Dial(ctx, signed, nil) //nolint:bodyclose // The library closes it.
	if answer != nil && answer.StatusCode != http.StatusSwitchingProtocols {
		reason, _ := io.ReadAll(answer.Body)
		return nil, fmt.Errorf("ec2-instance-connect:OpenTunnel through %s: %s: %s", e.ID, answer.Status, reason)
	} else if call, hasAddress := errors.AsType[*url.Error](err); hasAddress {
		return nil, fmt.Errorf("%s cannot be reached: %w", e.Host, call.Err) // Without the address, which holds a signature.
	} else if err != nil {
		return nil, err
	}
	return tunnel{websocket.NetConn(context.WithoutCancel(ctx), socket, websocket.MessageBinary), socket}, nil
}

func (e Endpoint) sign(ctx context.Context, cfg aws.Config, address string, now time.Time) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	credentials, err := cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return "", err
	}
	query := url.Values{"instanceConnectEndpointId": {e.ID}, "privateIpAddress": {host}, "remotePort": {port}, "X-Amz-Expires": {"60"}}
	request := &http.Request{Method: http.MethodGet, Header: http.Header{},
		URL: &url.URL{Scheme: "wss", Host: e.Host, Path: "/openTunnel", RawQuery: query.Encode()}}
	signed, _, err := v4.NewSigner().PresignHTTP(ctx, credentials, request, fmt.Sprintf("%x", sha256.Sum256(nil)), "ec2-instance-connect", cfg.Region, now)
	return signed, err
}

type tunnel struct {
	net.Conn
	socket *websocket.Conn
}

// Read names the likely causes, since an endpoint gives none when it cannot reach the instance.
func (t tunnel) Read(data []byte) (int, error) {
	n, err := t.Conn.Read(data)
	if errors.Unwrap(err) != nil && errors.Is(err, io.EOF) {
		err = fmt.Errorf("the Instance Connect Endpoint closed the tunnel, as when sshd is down or no security group admits it: %w", io.EOF)
	}
	return n, err
}

// Close waits for no answer, since it is how a silent connection is given up.
func (t tunnel) Close() error { return t.socket.CloseNow() }
