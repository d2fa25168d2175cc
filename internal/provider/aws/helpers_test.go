package aws

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"

	"slipway/internal/aws/bootstore"
	"slipway/internal/aws/bucket"
	"slipway/internal/aws/bucket/buckettest"
	"slipway/internal/aws/instanceconnect"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/config/userdata"
	"slipway/internal/node/versions"
	"slipway/internal/provider"
)

const (
	onAWS = "provider: {aws: {region: eu-west-1}}\n  "
	onEKS = "provider: {eks: {region: eu-west-1}}\n  "
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// load takes fields of a spec, which start at line 6.
func load(t *testing.T, fields string) (*spec.Cluster, provider.Needs) {
	t.Helper()
	var problems problem.List
	input := spec.Load([]string{"-"}, strings.NewReader("apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: dev}\nspec:\n  state: s3://acme\n  "+fields), &problems)
	must(t, problems.Err())
	cluster := &input.Cluster
	needs := provider.Needs{Kubernetes: versions.Choose(cluster.Spec.Kubernetes.Wanted(), versions.Kubernetes{Minor: 34}), Pools: map[string]provider.PoolNeeds{}}
	for _, pool := range cluster.Spec.AllPools() {
		needs.Pools[pool.Name] = provider.PoolNeeds{Parts: []userdata.Part{userdata.Stub(cluster.Folder(), pool.Name)}, Shape: map[string]string{"user data": "digest"}}
	}
	return cluster, needs
}

// rig is an account, a cluster's state, and one SSH server that stands for every host.
type rig struct {
	*account
	t      *testing.T
	memory []byte
	sshd   string
	// trail lists where connections went, and each mount of etcd's volume.
	trail       []string
	mountStatus uint32
	warnings    []string
	// neverRan stands for a state in which the cluster is not founded.
	neverRan bool
	// defaults are those that the cluster was created with; by default the first release's.
	defaults versions.Defaults
}

func newKey(t *testing.T) ssh.Signer {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return signer
}

func newRig(t *testing.T) *rig {
	t.Helper()
	s3 := buckettest.Start(t)
	s3.Made = true
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	r := &rig{t: t, sshd: listener.Addr().String(),
		account: &account{stacks: map[string]*fakeStack{}, groups: map[string]*fakeGroup{}, failures: map[string][]string{}, newest: "ami-00000001", s3: s3, hostKey: newKey(t)}}
	p, _ := r.open(onAWS)
	signers, err := p.signers()
	must(t, err)
	config := &ssh.ServerConfig{PublicKeyCallback: func(who ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		// The bastion's user gets in with any key.
		if who.User() != "admin" && (who.User() != "root" || !bytes.Equal(key.Marshal(), signers[0].PublicKey().Marshal())) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(r.hostKey)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go r.serveSSH(conn, config)
		}
	}()
	return r
}

func (r *rig) step(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trail = append(r.trail, text)
}

func (r *rig) dial(ctx context.Context, step string) (net.Conn, error) {
	r.step(step)
	return (&net.Dialer{}).DialContext(ctx, "tcp", r.sshd)
}

func (r *rig) serveSSH(conn net.Conn, config *ssh.ServerConfig) {
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		var to struct {
			Host string
			Port uint32
			Rest []byte `ssh:"rest"`
		}
		if ssh.Unmarshal(offer.ExtraData(), &to) == nil {
			next, _ := r.dial(context.Background(), fmt.Sprint("jump ", to.Host, ":", to.Port))
			channel, _, _ := offer.Accept()
			go func() { _, _ = io.Copy(next, channel) }()
			go func() { _, _ = io.Copy(channel, next) }()
			continue
		}
		channel, requests, _ := offer.Accept()
		request, status := <-requests, uint32(0)
		if _, args, isMount := strings.Cut(string(request.Payload), "'mount-etcd' "); isMount {
			r.step("mount " + args)
			status = r.mountStatus
		}
		_ = request.Reply(true, nil)
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{status}))
		channel.Close()
	}
}

// open starts a command anew, with only what was remembered.
func (r *rig) open(fields string) (*Provider, provider.Needs) {
	r.t.Helper()
	cluster, needs := load(r.t, fields)
	cluster.Spec.Defaults = r.defaults
	about := provider.Cluster{Name: "dev", UID: "uid", Memory: r.memory, Progress: func(string) {}, Warn: func(message string) { r.warnings = append(r.warnings, message) },
		Founded: func() bool { return !r.neverRan },
		Login: func() (provider.Login, error) {
			return provider.Login{Keys: []ed25519.PrivateKey{ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))}}, nil
		},
		Tunnel: func(ctx context.Context, node string, port int) (net.Conn, error) {
			return r.dial(ctx, fmt.Sprint("tunnel ", node, ":", port))
		},
		Remember: func(memory any) (err error) {
			r.memory, err = json.Marshal(memory)
			return err
		}}
	folder, _, err := bucket.Find(r.t.Context(), cluster.Folder())
	must(r.t, err)
	p, err := New(r.t.Context(), about, cluster, bootstore.Store{Folder: folder})
	must(r.t, err)
	r.t.Cleanup(p.connections.Drop)
	p.api, p.direct = r.api(), func(ctx context.Context, _, address string) (net.Conn, error) { return r.dial(ctx, "dial "+address) }
	p.openTunnel = func(ctx context.Context, endpoint instanceconnect.Endpoint, address string) (net.Conn, error) {
		return r.dial(ctx, endpoint.Host+" "+address)
	}
	r.serveVPC(&p.api)
	r.changes, r.trail, r.warnings = nil, nil, nil
	return p, needs
}

func (r *rig) survey(fields string) (*Provider, []provider.Stack) {
	r.t.Helper()
	p, needs := r.open(fields)
	stacks, err := p.Survey(r.t.Context(), needs)
	must(r.t, err)
	return p, stacks
}

// tryApply deploys the stacks, and makes the members that are missing.
func (r *rig) tryApply(fields string) (*Provider, error) {
	r.t.Helper()
	ctx := r.t.Context()
	p, stacks := r.survey(fields)
	wanted, err := p.Assign(ctx, "control-plane", p.memberCount(), nil)
	must(r.t, err)
	for _, stack := range stacks {
		if err := p.Deploy(ctx, stack); err != nil {
			return p, err
		}
	}
	for _, machine := range slices.DeleteFunc(wanted, func(m provider.Machine) bool { return m.ID != "" }) {
		if _, err := p.Create(ctx, machine); err != nil {
			return p, err
		}
	}
	return p, nil
}

func (r *rig) apply(fields string) *Provider {
	r.t.Helper()
	p, err := r.tryApply(fields)
	must(r.t, err)
	return p
}

func (r *rig) expectNoChanges(fields string) {
	r.t.Helper()
	_, stacks := r.survey(fields)
	expect(r.t, summary(stacks), nil)
}

func summary(stacks []provider.Stack) (lines []string) {
	for _, stack := range stacks {
		lines = append(lines, string(stack.Op)+strings.TrimPrefix(stack.Name, "slipway-dev-"))
	}
	return lines
}

func (r *rig) list(p *Provider) (machines []provider.Machine, names []string) {
	r.t.Helper()
	machines, err := p.List(r.t.Context())
	must(r.t, err)
	for _, machine := range machines {
		names = append(names, machine.Name)
	}
	return machines, names
}
