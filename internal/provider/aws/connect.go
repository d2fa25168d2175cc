package aws

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/crypto/ssh"

	"slipway/internal/aws/instanceconnect"
	"slipway/internal/provider/aws/template"
)

// mostTunnels leaves others some of the 20 connections that an endpoint takes at once.
const mostTunnels = 8

// connectEndpoint is the id of the one that is deployed. The spec may be about to add it, or to take it away.
func (p *Provider) connectEndpoint() string {
	return p.outputs(template.NetworkPart)[template.InstanceConnectOutput]
}

func (p *Provider) describeConnectEndpoints(ctx context.Context, filters []types.Filter) ([]types.Ec2InstanceConnectEndpoint, error) {
	input := &ec2.DescribeInstanceConnectEndpointsInput{Filters: slices.Concat(filters, filter("state", "create-in-progress", "create-complete"))}
	return all(ctx, p.api.connectEndpoints, input, &input.NextToken, func(page *ec2.DescribeInstanceConnectEndpointsOutput) ([]types.Ec2InstanceConnectEndpoint, *string) {
		return page.InstanceConnectEndpoints, page.NextToken
	})
}

func (p *Provider) connectHost(ctx context.Context, id string) (string, error) {
	if host, isKnown := p.connectHosts.Load(id); isKnown {
		return host.(string), nil
	}
	found, err := p.describeConnectEndpoints(ctx, filter("instance-connect-endpoint-id", id))
	if err != nil {
		return "", err
	} else if len(found) == 0 {
		return "", fmt.Errorf("the Instance Connect Endpoint %s is gone; run slipway apply", id)
	}
	p.connectHosts.Store(id, sdk.ToString(found[0].DnsName))
	return sdk.ToString(found[0].DnsName), nil
}

// dialThroughEndpoint gives the first nodes a tunnel each, and reaches the others through one of them.
func (p *Provider) dialThroughEndpoint(ctx context.Context, network, address string) (net.Conn, error) {
	release := sync.OnceFunc(func() { p.tunnels.Add(-1) })
	if p.tunnels.Add(1) > mostTunnels {
		release()
		return p.dialThroughNode(ctx, network, address)
	}
	conn, err := p.dialTunnel(ctx, network, address)
	if err != nil {
		release()
		return nil, err
	}
	return counted{conn, release}, nil
}

type counted struct {
	net.Conn
	release func()
}

func (c counted) Close() error {
	c.release()
	return c.Conn.Close()
}

func (p *Provider) dialTunnel(ctx context.Context, _, address string) (net.Conn, error) {
	id := p.connectEndpoint()
	host, err := p.connectHost(ctx, id)
	if err != nil {
		return nil, err
	}
	return p.openTunnel(ctx, instanceconnect.Endpoint{ID: id, Host: host}, address)
}

// dialThroughNode reaches any port, where an endpoint leads only to sshd.
func (p *Provider) dialThroughNode(ctx context.Context, network, address string) (net.Conn, error) {
	jump, err := p.connections.Get("jump", func() (client *ssh.Client, err error) {
		running, err := p.instances(ctx)
		if err != nil {
			return nil, err
		}
		running = where(running, func(i instance) bool { return i.Running })
		err = errors.New("no node runs through which the VPC could be reached")
		// Members go away least often.
		for _, i := range slices.Concat(where(running, instance.isMember), where(running, func(i instance) bool { return !i.isMember() })) {
			var key ssh.PublicKey
			if key, err = p.hostKey(ctx, i); err != nil {
				continue
			}
			if client, err = p.logIn(ctx, p.dialTunnel, i.Name, i.Address, key); err == nil {
				break
			}
		}
		return client, err
	})
	if err != nil {
		return nil, err
	}
	return p.through(jump)(ctx, network, address)
}

func (p *Provider) triesRoute() bool {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	conn, err := p.direct(ctx, "tcp", p.Endpoint())
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// dialEKS goes through a node to a private API, unless this machine has a way of its own.
func (p *Provider) dialEKS(ctx context.Context) (net.Conn, error) {
	if p.bastion != nil || !p.cluster.Spec.IsPrivate() || p.connectEndpoint() == "" || p.hasRoute() {
		return p.dial(ctx, "tcp", p.Endpoint())
	}
	conn, err := p.dialThroughNode(ctx, "tcp", p.Endpoint())
	if err != nil && p.triesRoute() { // The API may just have been away.
		return p.direct(ctx, "tcp", p.Endpoint())
	}
	return conn, err
}
