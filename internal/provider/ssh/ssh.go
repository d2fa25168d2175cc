// Package ssh makes nodes of hosts that the user runs.
package ssh

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"slipway/internal/artifact"
	"slipway/internal/backup"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/provider/remote"
)

// Provider implements provider.Provider.
type Provider struct {
	cluster     provider.Cluster
	endpoint    spec.Endpoint
	connections *remote.Hosts

	mu     sync.Mutex
	memory memory
}

type memory struct {
	Hosts []host `json:"hosts"`
}

// host is a machine that the cluster has claimed.
type host struct {
	Name    string            `json:"name"`
	Pool    string            `json:"pool"`
	Login   string            `json:"login"`
	Address string            `json:"address"`
	Arch    string            `json:"arch"`
	Shape   map[string]string `json:"shape,omitempty"`
}

func (h host) machine() provider.Machine {
	return provider.Machine{Name: h.Name, Pool: h.Pool, Host: h.Login, Address: h.Address, Arch: h.Arch, Shape: h.Shape, Running: true}
}

// New returns the provider of one cluster.
func New(cluster provider.Cluster, config *spec.ClusterSpec) (*Provider, error) {
	p := &Provider{cluster: cluster, endpoint: config.ControlPlane.Endpoint, connections: remote.NewHosts(*config.Provider.SSH, "provider.ssh")}
	if cluster.Memory != nil {
		if err := json.Unmarshal(cluster.Memory, &p.memory); err != nil {
			return nil, err
		}
	}
	// A host stays the same host when the spec gives it another user.
	logins := map[string]string{}
	for _, pool := range config.AllPools() {
		for _, login := range pool.Hosts {
			logins[addressOf(login)] = login
		}
	}
	for i, h := range p.memory.Hosts {
		p.memory.Hosts[i].Login = cmp.Or(logins[addressOf(h.Login)], h.Login)
	}
	return p, nil
}

func addressOf(login string) string {
	parsed, _ := spec.ParseHost(login)
	return parsed.Address()
}

func (p *Provider) hosts() []host {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.memory.Hosts)
}

// List implements provider.Provider.
func (p *Provider) List(context.Context) ([]provider.Machine, error) {
	var machines []provider.Machine
	for _, h := range p.hosts() {
		machines = append(machines, h.machine())
	}
	return machines, nil
}

// Assign implements provider.Provider. A host keeps its node's name, wherever
// it stands in the list, and even if the state has forgotten it.
func (p *Provider) Assign(ctx context.Context, pool string, _ int, logins []string) ([]provider.Machine, error) {
	known := p.hosts()
	machines, troubles := make([]provider.Machine, len(logins)), make([]error, len(logins))
	formerly := make([]protocol.Identity, len(logins))
	var inspecting sync.WaitGroup
	for i, login := range logins {
		if k := slices.IndexFunc(known, func(h host) bool { return h.Login == login && h.Pool == pool }); k >= 0 {
			machines[i] = known[k].machine()
			machines[i].Shape = nil
			continue
		}
		inspecting.Go(func() {
			machines[i], formerly[i], troubles[i] = p.inspect(ctx, login)
			machines[i].Pool = pool
		})
	}
	inspecting.Wait()
	isFree := func(name string) bool {
		return !p.cluster.IsRevoked(name) && !slices.ContainsFunc(known, func(h host) bool { return h.Name == name }) &&
			!slices.ContainsFunc(machines, func(m provider.Machine) bool { return m.Name == name })
	}
	for i, identity := range formerly {
		if identity.Pool == pool && isFree(identity.Name) {
			machines[i].Name = identity.Name // Its volumes are bound to that.
		}
	}
	for i, number := 0, 0; i < len(machines); i++ {
		for machines[i].Name == "" {
			number++
			if name := fmt.Sprintf("%s-%s-%d", p.cluster.Name, pool, number); isFree(name) {
				machines[i].Name = name
			}
		}
	}
	return machines, errors.Join(troubles...)
}

// Prepare implements provider.Provider. Hosts share nothing.
func (*Provider) Prepare(context.Context, artifact.Set, artifact.File) error { return nil }

// Teardown implements provider.Provider.
func (*Provider) Teardown(context.Context) error { return nil }

// Create implements provider.Provider. It claims a host, and clears what is
// left on one that was given up while it was down.
func (p *Provider) Create(ctx context.Context, m provider.Machine) (provider.Machine, error) {
	if err := p.reset(ctx, m, p.isClaimed(m.Host)); err != nil {
		return m, err
	}
	m.Running = true
	return m, p.remember(m.Name, host{m.Name, m.Pool, m.Host, m.Address, m.Arch, m.Shape})
}

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, machine provider.Machine, how provider.Removal) error {
	if !slices.ContainsFunc(p.hosts(), func(h host) bool { return h.Name == machine.Name }) {
		return nil
	}
	err := p.reset(ctx, machine, how.KeepEtcd)
	if err == nil && how.DropBackups {
		err = p.dropBackups(ctx, machine)
	}
	_, isForeign := errors.AsType[provider.ForeignError](err)
	switch {
	case how.KeepEtcd: // A host that holds etcd's data stays claimed, whatever happens next.
		return err
	case isForeign:
		p.cluster.Warn(fmt.Sprintf("%s leaves the cluster, and nothing on its host is touched: %v", machine.Name, err))
	case err != nil && (!how.Force || ctx.Err() != nil):
		return err
	case err != nil:
		p.cluster.Warn(fmt.Sprintf("%s keeps Slipway's files, and any secrets in them: %v", machine.Name, err))
	}
	return p.remember(machine.Name)
}

// reset inspects the host first, and leaves it alone if it is not the cluster's.
func (p *Provider) reset(ctx context.Context, machine provider.Machine, keepEtcd bool) error {
	if err := p.Inspect(ctx, machine); err != nil {
		return err
	}
	isMember := machine.Pool == revision.ControlPlanePool
	_, err := p.script(ctx, machine.Host, true, fmt.Sprintf(`set -e
if [ ! -e %[1]s ]; then rm -rf %[2]s /var/lib/kubelet/pki/slipway-*; %[3]t || rm -rf %[4]s/member; exit; fi
if %[5]t && [ -d %[4]s/member ]; then echo %[6]s >%[7]s; fi
for agent in %[8]s %[9]s; do if [ -x "$agent" ]; then exec "$agent" agent reset --keep-etcd=%[3]t; fi; done
echo "its agent is missing; slipway apply puts it back" >&2; exit 1`,
		paths.Identity, paths.StoreDir, keepEtcd || !isMember, paths.EtcdDir,
		keepEtcd && isMember, remote.Quote([]string{p.cluster.UID}), etcdOwner, paths.AgentPath, paths.AgentBinaryPath("*")))
	return err
}

// dropBackups leaves those on a network file system, which other nodes may share.
func (p *Provider) dropBackups(ctx context.Context, machine provider.Machine) error {
	_, err := p.script(ctx, machine.Host, true, fmt.Sprintf(`set -e
case $(stat -f -c %%T %[1]s 2>/dev/null) in "" | nfs* | cifs | smb* | ceph | fuse*) exit 0 ;; esac
rm -f %[1]s/????????T??????Z-%[3]s %[2]s/????????T??????Z-%[3]s
rmdir %[2]s 2>/dev/null || true; rmdir %[1]s 2>/dev/null || true`, paths.BackupDir, paths.BackupCopyDir, remote.Quote([]string{p.cluster.Name + backup.Suffix})))
	return err
}

func (p *Provider) isClaimed(login string) bool {
	return slices.ContainsFunc(p.hosts(), func(h host) bool { return addressOf(h.Login) == addressOf(login) })
}

func (p *Provider) remember(name string, replacement ...host) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.memory.Hosts = append(slices.DeleteFunc(p.memory.Hosts, func(h host) bool { return h.Name == name }), replacement...)
	return p.cluster.Remember(p.memory)
}

func (p *Provider) controlPlane() []host {
	return slices.DeleteFunc(p.hosts(), func(h host) bool { return h.Pool != revision.ControlPlanePool })
}

// Endpoint implements provider.Provider.
func (p *Provider) Endpoint() string {
	var lone spec.Login
	if hosts := p.controlPlane(); len(hosts) > 0 {
		lone, _ = spec.ParseHost(hosts[0].Login)
	}
	return net.JoinHostPort(cmp.Or(p.endpoint.Name, p.endpoint.VirtualIP, lone.Name), protocol.BalancerPort)
}

// DialAPI connects to the Kubernetes API. It goes through SSH, so that the CLI
// needs no other way in, and through whichever host answers first.
func (p *Provider) DialAPI(ctx context.Context) (net.Conn, error) {
	var logins []string
	for _, h := range p.controlPlane() {
		logins = append(logins, h.Login)
	}
	return remote.DialAPI(ctx, logins, p.connections.Get)
}
