package aws

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strconv"

	"golang.org/x/crypto/ssh"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
	"slipway/internal/provider/remote"
)

func (p *Provider) hostKey(ctx context.Context, i instance) (ssh.PublicKey, error) {
	if key, isKnown := p.hostKeys.Load(i.id); isKnown {
		return key.(ssh.PublicKey), nil
	}
	line, err := p.bootStore.HostKey(ctx, i.id)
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
	signers, err := p.signers()
	if err != nil {
		return nil, err
	}
	config := &ssh.ClientConfig{User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)}, HostKeyAlgorithms: []string{ssh.KeyAlgoED25519},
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

func (p *Provider) signers() (signers []ssh.Signer, _ error) {
	login, err := p.about.Login()
	for _, key := range login.Keys {
		signer, _ := ssh.NewSignerFromKey(key) // It takes every Ed25519 key.
		signers = append(signers, signer)
	}
	return signers, err
}

// through returns the way from a node to others.
func (p *Provider) through(jump *ssh.Client) remote.Dialer {
	if login, _ := p.about.Login(); !login.OnlyReads { // It has logged in already.
		return jump.DialContext
	}
	run := func(ctx context.Context, command provider.Command) error {
		return remote.Run(ctx, jump, "the relay", command)
	}
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		return provider.Stream(ctx, run, paths.AgentPath, protocol.NumberFlag, protocol.CommandRelay, address), nil
	}
}
