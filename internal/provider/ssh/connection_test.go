package ssh

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"slipway/internal/config/spec"
	"slipway/internal/provider"
	"slipway/internal/provider/remote"
	"slipway/internal/sys/process"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newKey(t *testing.T) (crypto.PrivateKey, ssh.Signer) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return key, signer
}

// testHost is an SSH server that runs nothing: it prints each command, and exits with 3.
type testHost struct {
	listener net.Listener
	address  string
	config   spec.SSH
}

func serveHost(t *testing.T) *testHost {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("SSH_AUTH_SOCK", "")
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	h := &testHost{listener, listener.Addr().String(), spec.SSH{User: "root", IdentityFile: filepath.Join(dir, "id"), KnownHostsFile: filepath.Join(dir, "known_hosts")}}

	userKey, user := newKey(t)
	h.writeIdentity(t, userKey)
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	// Like a real host it has several keys, and the known one is not a client's first choice.
	otherKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	other, err := ssh.NewSignerFromKey(otherKey)
	must(t, err)
	_, known := newKey(t)
	config.AddHostKey(other)
	config.AddHostKey(known)
	h.know(t, known.PublicKey())
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			t.Cleanup(func() { conn.Close() })
			go echoCommands(conn, config)
		}
	}()
	return h
}

func echoCommands(conn net.Conn, config *ssh.ServerConfig) {
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		channel, requests, err := offer.Accept()
		if err != nil {
			return
		}
		request := <-requests
		var run struct{ Command string }
		_ = request.Reply(ssh.Unmarshal(request.Payload, &run) == nil, nil)
		fmt.Fprint(channel, run.Command)
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{3}))
		channel.Close()
	}
}

func (h *testHost) writeIdentity(t *testing.T, key crypto.PrivateKey) {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(key, "")
	must(t, err)
	must(t, os.WriteFile(h.config.IdentityFile, pem.EncodeToMemory(block), 0o600))
}

func (h *testHost) know(t *testing.T, key ssh.PublicKey) {
	t.Helper()
	must(t, os.WriteFile(h.config.KnownHostsFile, []byte("# hosts\n"+knownhosts.Line([]string{h.address}, key)+"\n"), 0o600))
}

func (h *testHost) run(t *testing.T, user string) (string, error) {
	t.Helper()
	var stdout bytes.Buffer
	p := &Provider{connections: remote.NewHosts(h.config, "provider.ssh")}
	err := p.Run(t.Context(), provider.Machine{Host: user + h.address}, provider.Command{Args: []string{"id", "-u"}, Stdout: &stdout})
	return stdout.String(), err
}

func TestCommandsRunAsRootAndPassTheirStatusOn(t *testing.T) {
	h := serveHost(t)
	for user, want := range map[string]string{"": "'id' '-u'", "admin@": "'sudo' '-n' '--' 'id' '-u'"} {
		if got, err := h.run(t, user); got != want || !errors.Is(err, process.ExitError(3)) {
			t.Errorf("%q: got %s, %v; want %s and the status 3", user, got, err, want)
		}
	}
}

func TestLoginFaultsHaveTheirOwnMessages(t *testing.T) {
	strangerKey, stranger := newKey(t)
	for name, c := range map[string]struct {
		spoil func(*testHost)
		start string
	}{
		"a changed host key": {func(h *testHost) { h.know(t, stranger.PublicKey()) },
			"the host key of 127.0.0.1 has changed from the one at KNOWN:2; if the host was reinstalled, replace that line, and else someone may be listening in"},
		"an unknown host": {func(h *testHost) { must(t, os.Truncate(h.config.KnownHostsFile, 0)) },
			"the host key of 127.0.0.1 is not in KNOWN; add it with ssh-keyscan -p PORT 127.0.0.1, and check it"},
		"no known hosts": {func(h *testHost) { must(t, os.Remove(h.config.KnownHostsFile)) },
			"cannot read the known hosts: open KNOWN: no such file or directory; gather their keys with ssh-keyscan, and check them"},
		"no key": {func(h *testHost) { h.config.IdentityFile = "" },
			"there is no SSH key to log in with; set provider.ssh.identityFile, or add one to ssh-agent"},
		"a refused key":       {func(h *testHost) { h.writeIdentity(t, strangerKey) }, "cannot log in to 127.0.0.1 as root: "},
		"a host that is down": {func(h *testHost) { h.listener.Close() }, "host 127.0.0.1:PORT is down or cannot be reached: "},
	} {
		h := serveHost(t)
		c.spoil(h)
		_, port, _ := net.SplitHostPort(h.address)
		want := strings.NewReplacer("KNOWN", h.config.KnownHostsFile, "PORT", port).Replace(c.start)
		if ran, err := h.run(t, ""); ran != "" || err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %q, %v\nwant %s", name, ran, err, want)
		}
	}
}
