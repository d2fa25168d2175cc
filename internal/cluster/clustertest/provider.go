package clustertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"k8s.io/client-go/rest"

	"slipway/internal/artifact"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
)

const arch = "amd64"

// backend implements provider.Provider, and on aws and eks the other parts too.
type backend struct {
	*World
	about provider.Cluster
	spec  *spec.Cluster
	// needs is what the last survey was for.
	needs   *provider.Needs
	earlier map[string]earlierStack
}

func (w *World) open(_ context.Context, about provider.Cluster, given *spec.Cluster) (provider.Backend, error) {
	b := backend{w, about, given, &provider.Needs{}, map[string]earlierStack{}}
	parts := provider.Backend{Machines: b, RouteAPI: func(config *rest.Config) {
		config.ContentType = "application/json"
		config.Wrap(func(http.RoundTripper) http.RoundTripper { return apiServer{w} })
	}}
	if given.Spec.Provider.Cloud() != nil {
		parts.Stacks, parts.Groups, parts.BootStore = b, b, bootStore{w}
	}
	if given.Spec.Provider.Local != nil {
		parts.KeptDir = paths.VolumeDir
	}
	if given.Spec.Provider.SSH != nil {
		parts.KeptDir, parts.Inspect = "/", b.inspectHost
	}
	if given.Spec.Provider.EKS != nil {
		parts.Hosted = b
	}
	return parts, nil
}

func (b backend) pool(name string) spec.Pool {
	pools := b.spec.Spec.AllPools()
	return pools[slices.IndexFunc(pools, func(pool spec.Pool) bool { return pool.Name == name })]
}

func (b backend) List(ctx context.Context) ([]provider.Machine, error) {
	return read(ctx, b.World, "list machines", func() (machines []provider.Machine, _ error) {
		for _, m := range b.sortedMachines() {
			machines = append(machines, m.Machine)
		}
		return machines, nil
	})
}

func (b backend) Assign(ctx context.Context, pool string, size int, hosts []string) ([]provider.Machine, error) {
	return read(ctx, b.World, "assign "+pool, func() (machines []provider.Machine, _ error) {
		if hosts != nil {
			return b.assignHosts(pool, hosts), nil
		}
		if b.spec.Spec.Provider.Cloud() == nil || pool == revision.ControlPlanePool {
			for i := range size {
				machines = append(machines, provider.Machine{Name: fmt.Sprintf("%s-%s-%d", Name, pool, i+1), Pool: pool, Arch: arch})
			}
			return machines, nil
		}
		for _, m := range b.sortedMachines() {
			if m.Pool == pool && (len(machines) < b.pool(pool).Most() || b.pool(pool).HasKarpenter() || b.pool(pool).Rollout.MaxSurge != "") {
				machines = append(machines, m.Machine)
				machines[len(machines)-1].Shape = nil
			}
		}
		return machines, nil
	})
}

// assignHosts lets a host keep its node's name, and gives each other one the first that is free.
func (b backend) assignHosts(pool string, hosts []string) (machines []provider.Machine) {
	w, number := b.World, 0
	for _, host := range hosts {
		if w.addresses[host] == "" {
			w.addresses[host] = fmt.Sprint("10.9.0.", len(w.addresses)+1)
		}
		wanted := provider.Machine{Pool: pool, Arch: arch, Host: host, Address: w.addresses[host]}
		if m := w.onHost(host); m != nil && m.Pool == pool {
			wanted.Name = m.Name
		}
		for wanted.Name == "" {
			number++
			if name := fmt.Sprintf("%s-%s-%d", Name, pool, number); w.machines[name] == nil && !b.about.IsRevoked(name) {
				wanted.Name = name
			}
		}
		machines = append(machines, wanted)
	}
	return machines
}

func (w *World) onHost(host string) *machine {
	for _, m := range w.machines {
		if m.Host == host {
			return m
		}
	}
	return nil
}

func (b backend) inspectHost(ctx context.Context, described provider.Machine) error {
	return b.call(ctx, "inspect the host of "+described.Name, false, func() error { return b.machines[described.Name].objection() })
}

// objection is that of a host. One that has no machine is free.
func (m *machine) objection() error {
	switch {
	case m != nil && !m.isUp():
		return errors.New("host " + m.Host + " is down")
	case m != nil && m.isForeign:
		return provider.ForeignError("host " + m.Host + " belongs to a cluster that Slipway did not make")
	default:
		return nil
	}
}

func (b backend) Prepare(ctx context.Context, _ artifact.Set, _ artifact.File) error {
	return b.call(ctx, "prepare machines", true, func() error { return nil })
}

func (w *World) newMachine(described provider.Machine) *machine {
	w.serial++
	w.made++
	described.Address, described.Running, described.Arch = fmt.Sprintf("10.0.%d.%d", w.serial/250, w.serial%250+1), true, arch
	described.Address = cmp.Or(w.addresses[described.Host], described.Address)
	m := &machine{Machine: described, serial: w.made, current: &revision.Revision{}}
	w.machines[m.Name] = m
	return m
}

func (b backend) Create(ctx context.Context, wanted provider.Machine) (made provider.Machine, err error) {
	err = b.call(ctx, "create "+wanted.Name, true, func() error {
		if b.machines[wanted.Name] != nil {
			return fmt.Errorf("%s exists", wanted.Name)
		}
		if other := b.onHost(wanted.Host); wanted.Host != "" && other != nil {
			b.violate("%s was made on the host of %s", wanted.Name, other.Name)
		}
		b.demand(b.command.plan, "creating "+wanted.Name, makes(wanted.Name))
		m := b.newMachine(wanted)
		// A member's data that was kept has its address in it.
		for _, address := range slices.Sorted(maps.Keys(b.etcd)) {
			if b.etcd[address] == m.Name && len(b.etcd) == 1 {
				m.Address = address
			}
		}
		made = m.Machine
		return nil
	})
	return made, err
}

func (b backend) Destroy(ctx context.Context, described provider.Machine, how provider.Removal) error {
	return b.call(ctx, "destroy "+described.Name, true, func() error {
		if m := b.machines[described.Name]; m != nil {
			if m.Host != "" && !m.isUp() && !how.Force {
				return m.objection()
			}
			if b.command.Delete {
				b.dropBackups(m)
				delete(b.machines, m.Name)
				b.etcd, b.objects = map[string]string{}, map[objectKey]object{}
				return nil
			}
			b.demand(b.command.plan, "destroying "+m.Name, b.destroys(m.Name))
			if m.Host == "" || (how.DropBackups && m.objection() == nil) {
				b.dropBackups(m)
			}
			b.terminate(m)
			if g, exists := b.groups[m.Pool]; exists && how.Shrink {
				g.desired = max(g.desired-1, 0)
				b.groups[m.Pool] = g
			}
		}
		if b.spec.Spec.Provider.Local != nil && how.DropVolumes {
			b.loseDisk(described.Name, "")
		} else if b.spec.Spec.Provider.Local != nil {
			b.loseDisk(described.Name, paths.VolumeDir)
		}
		// With the last member's disk, all of etcd's data goes.
		hasData := func(m *machine) bool { return b.etcd[m.Address] == m.Name }
		if !how.KeepEtcd && slices.Contains(slices.Collect(maps.Values(b.etcd)), described.Name) && b.count(hasData) == 0 {
			if !isRestore(b.command.plan) && !b.command.plan.New {
				b.violate("etcd's only copy was destroyed with %s", described.Name)
			}
			b.etcd, b.objects = map[string]string{}, map[objectKey]object{}
		}
		return nil
	})
}

func (w *World) terminate(m *machine) {
	w.disturb(m, "was destroyed", true, func() { delete(w.machines, m.Name) })
	if len(w.stacks) > 0 {
		w.loseDisk(m.Name, "")
	}
}

func (b backend) Teardown(context.Context) error { return nil }
func (b backend) Endpoint() string               { return "api.test:443" }
