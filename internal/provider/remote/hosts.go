package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"slipway/internal/config/spec"
)

// Hosts reaches the user's own hosts, with the user's keys and known hosts.
type Hosts struct {
	config spec.SSH
	// Both are read at first use, so that commands that need no host work without them.
	signers    func() ([]ssh.Signer, error)
	knownHosts func() (ssh.HostKeyCallback, error)
	pool       Pool
}

// NewHosts takes the settings, and their path in the spec for its messages.
func NewHosts(config spec.SSH, path string) *Hosts {
	config.KnownHostsFile = cmp.Or(config.KnownHostsFile, inSSHDir("known_hosts"))
	return &Hosts{config: config,
		signers:    sync.OnceValues(func() ([]ssh.Signer, error) { return loadSigners(config.IdentityFile, path) }),
		knownHosts: sync.OnceValues(func() (ssh.HostKeyCallback, error) { return knownhosts.New(config.KnownHostsFile) })}
}

func inSSHDir(name string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".ssh", name)
}

func loadSigners(identityFile, path string) ([]ssh.Signer, error) {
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
		return nil, fmt.Errorf("there is no SSH key to log in with; set %s.identityFile, or add one to ssh-agent", path)
	}
	return signers, nil
}

// Get returns the connection to [USER@]HOST[:PORT].
func (h *Hosts) Get(ctx context.Context, host string) (*ssh.Client, error) {
	return h.pool.Get(host, func() (*ssh.Client, error) { return h.connect(ctx, host) })
}

func (h *Hosts) connect(ctx context.Context, host string) (*ssh.Client, error) {
	login, err := spec.ParseHost(host)
	if err != nil {
		return nil, err
	}
	config, err := h.clientConfig(login)
	if err != nil {
		return nil, err
	}
	dial := (&net.Dialer{}).DialContext
	if h.config.Bastion != "" && host != h.config.Bastion {
		bastion, err := h.Get(ctx, h.config.Bastion)
		if err != nil {
			return nil, fmt.Errorf("the bastion: %w", err)
		}
		dial = bastion.DialContext
	}
	return Connect(ctx, dial, host, login.Address(), config, func(err error) error { return h.explain(login, config.User, err) })
}

func (h *Hosts) clientConfig(login spec.Login) (*ssh.ClientConfig, error) {
	signers, err := h.signers()
	if err != nil {
		return nil, err
	}
	check, err := h.knownHosts()
	if err != nil {
		return nil, fmt.Errorf("cannot read the known hosts: %w; gather their keys with ssh-keyscan, and check them", err)
	}
	config := &ssh.ClientConfig{User: cmp.Or(login.User, h.config.User), Auth: []ssh.AuthMethod{ssh.PublicKeys(signers...)}, HostKeyCallback: check}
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

func (h *Hosts) explain(login spec.Login, user string, err error) error {
	keyErr, isKey := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case isKey && len(keyErr.Want) > 0:
		return fmt.Errorf("the host key of %s has changed from the one at %s:%d; if the host was reinstalled, replace that line, and else someone may be listening in",
			login.Name, keyErr.Want[0].Filename, keyErr.Want[0].Line)
	case isKey:
		return fmt.Errorf("the host key of %s is not in %s; add it with ssh-keyscan -p %s %[1]s, and check it", login.Name, h.config.KnownHostsFile, login.Port)
	default:
		return fmt.Errorf("cannot log in to %s as %s: %w", login.Name, user, err)
	}
}
