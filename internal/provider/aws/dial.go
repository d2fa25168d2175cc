package aws

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strconv"
	"strings"

	"golang.org/x/crypto/ssh"

	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
	"slipway/internal/remote"
)

func (p *Provider) loginKey() (ssh.Signer, error) {
	secret, err := p.about.Seed()
	if err != nil {
		return nil, err
	}
	seed, err := hkdf.Key(sha256.New, secret, nil, "slipway ssh login", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	return ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(seed))
}

func authorizedKey(key ssh.Signer) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))
}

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

// DialAPI implements provider.Provider.
func (p *Provider) DialAPI(ctx context.Context) (net.Conn, error) {
	if p.apiHost() == "" {
		return nil, errUnborn
	}
	if p.isEKS() {
		return p.dial(ctx, "tcp", p.Endpoint())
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
		return (&net.Dialer{}).DialContext(ctx, network, address)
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
	return jump.DialContext, i.Address, nil
}

// tunnel outlives the call that first needed it, as every pooled connection does.
func (p *Provider) tunnel(ctx context.Context, node string) (net.Conn, error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	return p.about.Tunnel(lasting, node, template.SSHPort)
}

// connectToBalancer logs in to whichever member the balancer chooses.
func (p *Provider) connectToBalancer(ctx context.Context) (*ssh.Client, error) {
	members, err := p.runningMembers(ctx)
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

func (p *Provider) hostKey(ctx context.Context, i instance) (ssh.PublicKey, error) {
	if key, isKnown := p.hostKeys.Load(i.id); isKnown {
		return key.(ssh.PublicKey), nil
	}
	line, err := p.depot.HostKey(ctx, i.id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has not announced its SSH host key yet; if it does not within minutes of its start, see why with aws ec2 get-console-output --instance-id %s", i.Name, i.id)
	} else if err != nil {
		return nil, err
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey(line)
	if err != nil {
		return nil, fmt.Errorf("the host key that %s announced cannot be read: %w", i.Name, err)
	}
	p.hostKeys.Store(i.id, key)
	return key, nil
}

// logIn accepts a host that has one of the keys.
func (p *Provider) logIn(ctx context.Context, dial remote.Dialer, name, host string, keys ...ssh.PublicKey) (*ssh.Client, error) {
	signer, err := p.loginKey()
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
		HostKeyCallback: func(_ string, _ net.Addr, offered ssh.PublicKey) error {
			for _, key := range keys {
				if bytes.Equal(key.Marshal(), offered.Marshal()) {
					return nil
				}
			}
			return errors.New("its host key is not the one that it announced")
		}}
	client, err := remote.Connect(ctx, dial, name, net.JoinHostPort(host, strconv.Itoa(template.SSHPort)), config, func(err error) error {
		return fmt.Errorf("cannot log in to %s as root: %w", name, err)
	})
	if err != nil {
		p.setListed(nil) // It may have been replaced, or have another public address.
	}
	return client, err
}
