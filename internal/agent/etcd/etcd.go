// Package etcd changes and inspects the membership of a cluster's etcd. It
// runs on control-plane nodes, which alone can reach it.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	client "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

// Client talks to some of the members.
type Client struct{ client *client.Client }

const callTimeout = 5 * time.Second

// Connect returns a client for the members at the given addresses.
func Connect(addresses []string) (*Client, error) {
	config, err := transport.TLSInfo{TrustedCAFile: paths.PKIDir + "/etcd/ca.crt",
		CertFile: paths.PKIDir + "/etcd/healthcheck-client.crt", KeyFile: paths.PKIDir + "/etcd/healthcheck-client.key"}.ClientConfig()
	if err != nil {
		return nil, err
	}
	var endpoints []string
	for _, address := range addresses {
		endpoints = append(endpoints, clientURL(address))
	}
	connected, err := client.New(client.Config{Endpoints: endpoints, TLS: config, Logger: zap.NewNop()})
	return &Client{connected}, err
}

// ConnectPlain returns a client of an etcd with no TLS, which only dial reaches.
func ConnectPlain(dial func(ctx context.Context, address string) (net.Conn, error), address string) (*Client, error) {
	connected, err := client.New(client.Config{Endpoints: []string{"http://" + address}, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(dial)}})
	return &Client{connected}, err
}

func clientURL(address string) string { return "https://" + net.JoinHostPort(address, "2379") }

func addressOf(member *etcdserverpb.Member) string {
	address, _, _ := net.SplitHostPort(strings.TrimPrefix(member.PeerURLs[0], "https://"))
	return address
}

// Close ends the connections.
func (c *Client) Close() { _ = c.client.Close() }

// PeerURL is how members reach the one at an address.
func PeerURL(address string) string { return "https://" + net.JoinHostPort(address, "2380") }

func (c *Client) list(ctx context.Context, address string) (all []*etcdserverpb.Member, at *etcdserverpb.Member, err error) {
	answer, err := c.client.MemberList(ctx, client.WithSerializable())
	if err != nil {
		return nil, nil, fmt.Errorf("etcd does not answer: %w", err)
	}
	for _, member := range answer.Members {
		if slices.Contains(member.PeerURLs, PeerURL(address)) {
			at = member
		}
	}
	return answer.Members, at, nil
}

// Reach returns nil if the member at an address has started, with or without a quorum.
func Reach(ctx context.Context, address string) error {
	conn, err := (&net.Dialer{Timeout: callTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(address, "2379"))
	if err == nil {
		conn.Close()
	}
	return err
}

// Serves returns nil if the member at an address takes requests, which it does only once its cluster knows it.
func Serves(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// gRPC would wait a second after a refusal.
	if err := Reach(ctx, address); err != nil {
		return err
	}
	c, err := Connect([]string{address})
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = c.client.Status(ctx, c.client.Endpoints()[0])
	return err
}

// AddLearner announces a member that has no vote yet, and so cannot cost the
// quorum. It returns the --initial-cluster to start it with.
func (c *Client) AddLearner(ctx context.Context, name, address string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	members, known, err := c.list(ctx, address)
	if err != nil {
		return "", err
	}
	if known == nil {
		if _, err := c.client.MemberAddAsLearner(ctx, []string{PeerURL(address)}); err != nil {
			return "", fmt.Errorf("etcd takes no new member: %w", err)
		}
	}
	peers := []string{name + "=" + PeerURL(address)}
	for _, member := range members {
		if member != known {
			peers = append(peers, member.Name+"="+member.PeerURLs[0])
		}
	}
	return strings.Join(peers, ","), nil
}

// Promote gives a learner its vote. It fails until the learner has caught up.
func (c *Client) Promote(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, member, err := c.list(ctx, address)
	switch {
	case err != nil:
		return err
	case member == nil:
		return errors.New("this node is no member of etcd")
	case member.IsLearner:
		_, err = c.client.MemberPromote(ctx, member.ID)
	}
	return err
}

// Remove takes the member at an address out, if there is one.
func (c *Client) Remove(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, member, err := c.list(ctx, address)
	if err == nil && member != nil {
		_, err = c.client.MemberRemove(ctx, member.ID)
	}
	return err
}

// Members lists the members, and asks each how it is.
func (c *Client) Members(ctx context.Context) ([]protocol.Member, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout/2)
	defer cancel()
	listed, _, err := c.list(ctx, "")
	members := make([]protocol.Member, len(listed))
	var asking sync.WaitGroup
	for i, member := range listed {
		address := addressOf(member)
		members[i] = protocol.Member{Name: member.Name, Address: address, Learner: member.IsLearner}
		asking.Go(func() {
			if status, err := c.client.Status(ctx, clientURL(address)); err == nil {
				members[i].Healthy, members[i].Leader = status.Leader != 0, status.Leader == member.ID // An alarm costs no vote.
			}
		})
	}
	asking.Wait()
	return members, err
}

// Snapshot streams the data of the one member that the client talks to. A
// member that is cut off may be far behind, so it is refused.
func (c *Client) Snapshot(ctx context.Context, w io.Writer) error {
	if err := c.Reads(ctx); err != nil {
		return fmt.Errorf("this etcd member has no quorum: %w", err)
	}
	stream, err := c.client.Snapshot(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	_, err = io.Copy(w, stream)
	return err
}

// Reads returns nil if the member has all that its cluster has written.
func (c *Client) Reads(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := c.client.Get(ctx, "health")
	return err
}
