package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"slipway/internal/spec"
)

const (
	connectTimeout = 10 * time.Second
	keepAlive      = 5 * time.Second
)

// connections keeps one connection to each host, and makes a new one when it drops.
type connections struct {
	config spec.SSH
	// Both are read at first use, so that commands that need no host work without them.
	signers    func() ([]ssh.Signer, error)
	knownHosts func() (ssh.HostKeyCallback, error)

	mu    sync.Mutex
	slots map[string]*slot
}

type slot struct {
	sync.Mutex
	client *ssh.Client
}

func newConnections(config spec.SSH) *connections {
	config.KnownHostsFile = cmp.Or(config.KnownHostsFile, inSSHDir("known_hosts"))
	return &connections{config: config, slots: map[string]*slot{},
		signers:    sync.OnceValues(func() ([]ssh.Signer, error) { return loadSigners(config.IdentityFile) }),
		knownHosts: sync.OnceValues(func() (ssh.HostKeyCallback, error) { return knownhosts.New(config.KnownHostsFile) })}
}

func inSSHDir(name string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".ssh", name)
}

func loadSigners(identityFile string) ([]ssh.Signer, error) {
	var signers []ssh.Signer
	if socket, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		signers, _ = agent.NewClient(socket).Signers()
	}
	files := []string{identityFile}
	if identityFile == "" {
		files = []string{inSSHDir("id_ed25519"), inSSHDir("id_ecdsa"), inSSHDir("id_rsa")}
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		var signer ssh.Signer
		if err == nil {
			signer, err = ssh.ParsePrivateKey(data)
		}
		_, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
		switch {
		case err == nil && identityFile != "":
			return []ssh.Signer{signer}, nil
		case err == nil:
			signers = append(signers, signer)
		case isLocked && signers == nil && identityFile != "":
			return nil, fmt.Errorf("%s has a passphrase; add it to ssh-agent with ssh-add", file)
		case !isLocked && identityFile != "":
			return nil, fmt.Errorf("cannot use the key %s: %w", file, err)
		}
	}
	if signers == nil {
		return nil, errors.New("there is no SSH key to log in with; set provider.ssh.identityFile, or add one to ssh-agent")
	}
	return signers, nil
}

func (c *connections) get(ctx context.Context, host string) (*ssh.Client, error) {
	c.mu.Lock()
	if c.slots[host] == nil {
		c.slots[host] = &slot{}
	}
	s := c.slots[host]
	c.mu.Unlock()
	s.Lock()
	defer s.Unlock()
	if s.client != nil {
		return s.client, nil
	}
	client, err := c.connect(ctx, host)
	if err != nil {
		return nil, err
	}
	s.client = client
	go func() {
		watch(client)
		s.Lock()
		defer s.Unlock()
		s.client = nil
	}()
	return client, nil
}

// watch returns when the connection has ended. It ends one that has gone silent.
func watch(client *ssh.Client) {
	ended := make(chan error, 1)
	go func() { ended <- client.Wait() }()
	for {
		select {
		case <-ended:
			return
		case <-time.After(keepAlive):
			silence := time.AfterFunc(3*keepAlive, func() { client.Close() })
			_, _, _ = client.SendRequest("keepalive@openssh.com", true, nil)
			silence.Stop()
		}
	}
}

func (c *connections) connect(ctx context.Context, host string) (*ssh.Client, error) {
	login, err := spec.ParseHost(host)
	if err != nil {
		return nil, err
	}
	config, err := c.clientConfig(login)
	if err != nil {
		return nil, err
	}
	dial := (&net.Dialer{}).DialContext
	if c.config.Bastion != "" && host != c.config.Bastion {
		bastion, err := c.get(ctx, c.config.Bastion)
		if err != nil {
			return nil, fmt.Errorf("the bastion: %w", err)
		}
		dial = bastion.DialContext
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := dial(ctx, "tcp", login.Address())
	if err != nil {
		return nil, fmt.Errorf("host %s is down or cannot be reached: %w", host, err)
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	secured, channels, requests, err := ssh.NewClientConn(conn, login.Address(), config)
	if err != nil {
		return nil, c.explain(login, config.User, err)
	}
	return ssh.NewClient(secured, channels, requests), nil
}

func (c *connections) clientConfig(login spec.Login) (*ssh.ClientConfig, error) {
	signers, err := c.signers()
	if err != nil {
		return nil, err
	}
	check, err := c.knownHosts()
	if err != nil {
		return nil, fmt.Errorf("cannot read the known hosts: %w; gather their keys with ssh-keyscan, and check them", err)
	}
	config := &ssh.ClientConfig{User: cmp.Or(login.User, c.config.User), Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)}, HostKeyCallback: check}
	// A host has several keys. Offered one of a type that the file lacks, the check would cry wolf.
	if known, ok := errors.AsType[*knownhosts.KeyError](check(login.Address(), &net.TCPAddr{}, signers[0].PublicKey())); ok {
		for _, entry := range known.Want {
			if entry.Key.Type() == ssh.KeyAlgoRSA {
				config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
			} else {
				config.HostKeyAlgorithms = append(config.HostKeyAlgorithms, entry.Key.Type())
			}
		}
	}
	return config, nil
}

func (c *connections) explain(login spec.Login, user string, err error) error {
	keyErr, isKey := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case isKey && len(keyErr.Want) > 0:
		return fmt.Errorf("the host key of %s has changed from the one at %s:%d; if the host was reinstalled, replace that line, and else someone may be listening in",
			login.Name, keyErr.Want[0].Filename, keyErr.Want[0].Line)
	case isKey:
		return fmt.Errorf("the host key of %s is not in %s; add it with ssh-keyscan -p %s %[1]s, and check it", login.Name, c.config.KnownHostsFile, login.Port)
	default:
		return fmt.Errorf("cannot log in to %s as %s: %w", login.Name, user, err)
	}
}
