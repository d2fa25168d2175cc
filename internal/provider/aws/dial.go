package aws

import (
	"context"
	"errors"
	"fmt"
	"net"

	"golang.org/x/crypto/ssh"

	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
	"slipway/internal/provider/remote"
)

// find returns a machine's instance.
func (p *Provider) find(ctx context.Context, machine provider.Machine) (instance, error) {
	found, err := p.recent(ctx, func(i instance) bool {
		return !i.isLeaving() && (i.id == idOf(machine) || (machine.ID == "" && i.Name == machine.Name))
	})
	if err != nil {
		return instance{}, err
	} else if len(found) == 0 {
		return instance{}, fmt.Errorf("%s has no instance", machine.Name)
	}
	return found[0], nil
}

// Run implements provider.Provider.
func (p *Provider) Run(ctx context.Context, machine provider.Machine, command provider.Command) error {
	i, err := p.find(ctx, machine)
	if err != nil {
		return err
	}
	client, err := p.connect(ctx, i)
	if err != nil {
		return err
	}
	return remote.Run(ctx, client, i.Name, command)
}

// DialAPI connects to the Kubernetes API.
func (p *Provider) DialAPI(ctx context.Context) (net.Conn, error) {
	if p.apiHost() == "" {
		return nil, errNoControlPlane
	}
	if p.isEKS() {
		return p.dialEKS(ctx)
	}
	members, err := p.runningMembers(ctx)
	if err != nil {
		return nil, err
	}
	return remote.DialAPI(ctx, members, p.connect)
}

func (p *Provider) runningMembers(ctx context.Context) ([]instance, error) {
	members, err := p.recent(ctx, func(i instance) bool { return i.isMember() && i.Running })
	if err == nil && len(members) == 0 {
		err = errors.New("no control-plane machine is running")
	}
	return members, err
}

// dial goes through the bastion, if there is one.
func (p *Provider) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if p.bastion == nil {
		return p.direct(ctx, network, address)
	}
	bastion, err := p.bastion.Get(ctx, p.cloud().Bastion.Host)
	if err != nil {
		return nil, fmt.Errorf("the bastion: %w", err)
	}
	return bastion.DialContext(ctx, network, address)
}

func (p *Provider) connect(ctx context.Context, i instance) (*ssh.Client, error) {
	return p.connections.Get(i.id, func() (*ssh.Client, error) {
		key, err := p.hostKey(ctx, i)
		if err != nil {
			return nil, err
		}
		dial, host, err := p.route(ctx, i)
		if err != nil {
			return nil, err
		}
		return p.logIn(ctx, dial, i.Name, host, key)
	})
}

// route returns the way to an instance.
func (p *Provider) route(ctx context.Context, i instance) (dial remote.Dialer, host string, err error) {
	switch {
	case p.bastion == nil && p.connectEndpoint() != "":
		return p.dialThroughEndpoint, i.Address, nil
	case p.bastion != nil || p.cluster.Spec.IsPrivate():
		return p.dial, i.Address, nil
	case i.publicAddress != "":
		return p.dial, i.publicAddress, nil
	case p.isEKS():
		return func(ctx context.Context, _, _ string) (net.Conn, error) { return p.tunnel(ctx, i.Name) }, i.Address, nil
	}
	jump, err := p.connections.Get("balancer", func() (*ssh.Client, error) { return p.connectToBalancer(ctx) })
	if err != nil {
		return nil, "", err
	}
	return p.through(jump), i.Address, nil
}

// tunnel outlives the call that first needed it, as every pooled connection does.
func (p *Provider) tunnel(ctx context.Context, node string) (net.Conn, error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	return p.about.Tunnel(lasting, node, template.SSHPort)
}

// connectToBalancer tries again where the balancer may have chosen a member that is just coming or going.
func (p *Provider) connectToBalancer(ctx context.Context) (*ssh.Client, error) {
	for try := 1; ; try++ {
		members, err := p.runningMembers(ctx)
		if err != nil {
			return nil, err
		}
		if client, err := p.logInToAny(ctx, members); err == nil || try >= len(members) {
			return client, err
		}
	}
}

func (p *Provider) logInToAny(ctx context.Context, members []instance) (_ *ssh.Client, err error) {
	var keys []ssh.PublicKey
	for _, member := range members {
		var key ssh.PublicKey
		if key, err = p.hostKey(ctx, member); err == nil {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return nil, err
	}
	return p.logIn(ctx, p.dial, p.apiHost(), p.apiHost(), keys...)
}
