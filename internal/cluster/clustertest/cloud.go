package clustertest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"slipway/internal/cluster/plan"
	"slipway/internal/effect"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/sys/diff"
)

// group launches and ends instances until it has as many as it desires.
type group struct {
	least, most, desired int
	shape                map[string]string
	// isClosed is set from Close until its stack is deployed.
	isClosed bool
}

const sharedStack = "shared"

// templates returns a digest for each stack that the spec has.
func (b backend) templates() map[string]string {
	templates := map[string]string{sharedStack: "own control plane"}
	if b.spec.Spec.Provider.EKS != nil {
		templates[sharedStack] = fmt.Sprint("EKS 1.", b.needs.Kubernetes.Minor)
	}
	for _, pool := range b.spec.Spec.Pools {
		templates[pool.Name] = revision.Hash([]any{pool.Size(), pool.Most(), b.needs.Pools[pool.Name].Shape})
	}
	return templates
}

func (b backend) Survey(ctx context.Context, needs provider.Needs) ([]provider.Stack, error) {
	return read(ctx, b.World, "survey", func() (changes []provider.Stack, _ error) {
		*b.needs = needs
		wanted, all := b.templates(), maps.Clone(b.stacks)
		maps.Copy(all, wanted)
		for _, name := range slices.Sorted(maps.Keys(all)) {
			change := provider.Stack{Name: name, Pool: strings.TrimPrefix(name, sharedStack), Op: diff.Tilde}
			switch {
			case b.stacks[name] == wanted[name] && !b.groups[name].isClosed:
				continue
			case b.stacks[name] == "":
				change.Op = diff.Plus
			case wanted[name] == "":
				change.Op = diff.Minus
			case name == sharedStack:
				change.Restarts = "AWS upgrades the control plane"
			}
			change.Changes = []effect.Effect{{Op: change.Op, What: "resources of " + name}}
			changes = append(changes, change)
		}
		return changes, nil
	})
}

func (b backend) Deploy(ctx context.Context, stack provider.Stack) error {
	return b.call(ctx, "deploy "+stack.Name, true, func() error {
		b.demand(b.command.plan, "deploying "+stack.Name, func(step plan.Step) bool { return hasLine(step, "resources of "+stack.Name) })
		if stack.Op == diff.Minus {
			for _, m := range b.sortedMachines() {
				if m.Pool == stack.Pool {
					b.terminate(m)
				}
			}
			delete(b.stacks, stack.Name)
			delete(b.groups, stack.Pool)
			return nil
		}
		b.earlier[stack.Name] = earlierStack{b.stacks[stack.Name], b.groups[stack.Pool].shape}
		b.stacks[stack.Name] = b.templates()[stack.Name]
		if stack.Pool == "" {
			b.hosted = b.spec.Spec.Provider.EKS != nil
			b.startAPI()
		} else if pool := b.pool(stack.Pool); !pool.HasKarpenter() {
			desired := min(max(b.groups[pool.Name].desired, pool.Size()), pool.Most())
			b.groups[pool.Name] = group{pool.Size(), pool.Most(), desired, b.needs.Pools[pool.Name].Shape, false}
		}
		return nil
	})
}

func (b backend) Capacity(ctx context.Context, pool string) (int, error) {
	return read(ctx, b.World, "capacity of "+pool, func() (int, error) { return b.groups[pool].desired, nil })
}

func (b backend) Surge(ctx context.Context, pool string, more int) error {
	return b.call(ctx, "surge "+pool, true, func() error {
		b.demand(b.command.plan, "a surge of "+pool, func(step plan.Step) bool { return launches(step, pool) })
		g := b.groups[pool]
		g.desired += more
		b.groups[pool] = g
		return nil
	})
}

func (b backend) Close(ctx context.Context, pool string) error {
	return b.call(ctx, "close "+pool, true, func() error {
		b.demand(b.command.plan, "closing "+pool, func(step plan.Step) bool { return hasLine(step, "resources of "+pool) })
		if g, exists := b.groups[pool]; exists {
			g.most, g.isClosed = g.desired, true
			b.groups[pool] = g
		}
		return nil
	})
}

// earlierStack is one as it was before a command deployed it.
type earlierStack struct {
	template string
	shape    map[string]string
}

func (b backend) Revert(ctx context.Context, pool string) error {
	return b.call(ctx, "revert "+pool, true, func() error {
		earlier, isKnown := b.earlier[pool]
		if !isKnown {
			return errors.New("its earlier template is not known")
		}
		b.demand(b.command.plan, "reverting "+pool, func(step plan.Step) bool { return step.Pool == pool && hasLine(step, "the first successor") })
		g := b.groups[pool]
		g.shape = earlier.shape
		b.stacks[pool], b.groups[pool] = earlier.template, g
		return nil
	})
}

func (backend) Account(context.Context) (string, error) { return "111122223333", nil }

// NewestImage finds a newer one whenever a machine has been made.
func (b backend) NewestImage(ctx context.Context, _ string) (string, error) {
	return read(ctx, b.World, "find an image", func() (string, error) { return fmt.Sprintf("ami-%08x", b.serial), nil })
}

func (backend) Stopped() bool                                 { return false }
func (backend) Site() (provider.Site, error)                  { return provider.Site{LoginKey: "key"}, nil }
func (backend) Sweep(context.Context) (provider.Sweep, error) { return provider.Sweep{}, nil }
func (backend) CA() ([]byte, error)                           { return nil, nil }

func (w *World) runGroups() {
	for _, pool := range slices.Sorted(maps.Keys(w.groups)) {
		instances := slices.DeleteFunc(w.sortedMachines(), func(m *machine) bool { return m.Pool != pool })
		for range w.groups[pool].desired - len(instances) {
			w.launch(pool)
		}
		// A group picks its own victims, and drains none.
		for _, m := range instances[:max(len(instances)-w.groups[pool].desired, 0)] {
			w.terminate(m)
		}
	}
}

func (w *World) launch(pool string) {
	name := fmt.Sprintf("i-%06d", w.serial)
	if w.command != nil {
		w.launchedUnder[name] = w.command.plan
	}
	w.newMachine(provider.Machine{Name: name, ID: name, Pool: pool, Shape: w.groups[pool].shape}).firstBootAt = w.after(time.Second)
}

// firstBoot is what an instance does with its user data. It tries until its pool has a boot record, and the join service answers.
func (w *World) firstBoot(m *machine) {
	boot, exists := w.boots[m.Pool]
	if !exists || !w.apiIsUp() || !w.files["agent "+arch] {
		return
	}
	for _, file := range boot.Files {
		if !w.files[file.SHA256] {
			w.violate("the boot record of %s names %s, which is not stored", m.Pool, file.Path)
		}
		m.store = append(slices.Clip(m.store), file.Path)
	}
	w.admit(m, boot)
	m.firstBootAt, m.agent, m.orderKey = time.Time{}, boot.Agent, boot.OrderKey
	m.identity = protocol.Identity{ClusterUID: boot.ClusterUID, Name: m.Name, Pool: m.Pool, Labels: boot.Marks.Labels}
	w.take(m, protocol.Delivery{Order: protocol.Order{Sequence: 1, Revision: boot.Revision, Agent: boot.Agent}})
}

// bootStore implements provider.BootStore.
type bootStore struct{ *World }

func (s bootStore) Boot(ctx context.Context, pool string) (protocol.Boot, error) {
	return read(ctx, s.World, "read the boot record of "+pool, func() (protocol.Boot, error) {
		if boot, exists := s.boots[pool]; exists {
			return boot, nil
		}
		return protocol.Boot{}, fs.ErrNotExist
	})
}

func (s bootStore) PutBoot(ctx context.Context, boot protocol.Boot) error {
	return s.call(ctx, "put the boot record of "+boot.Pool, true, func() error {
		if revision.Hash(s.boots[boot.Pool]) != revision.Hash(boot) {
			s.demand(s.command.plan, "the boot record of "+boot.Pool, setsNewNodesOf(boot.Pool))
		}
		if s.payloads[[2]string{boot.Pool, boot.Revision}] == nil {
			s.violate("the boot record of %s names a Revision that is not stored", boot.Pool)
		}
		s.boots[boot.Pool] = boot
		return nil
	})
}

func (s bootStore) Revisions(ctx context.Context) (map[string][]string, error) {
	return read(ctx, s.World, "list payloads", func() (map[string][]string, error) {
		ids := map[string][]string{}
		for key := range s.payloads {
			ids[key[0]] = slices.Sorted(slices.Values(append(ids[key[0]], key[1])))
		}
		return ids, nil
	})
}

func (s bootStore) Revision(ctx context.Context, pool, id string) (*revision.Revision, error) {
	return read(ctx, s.World, "read a payload of "+pool, func() (*revision.Revision, error) {
		if r := s.payloads[[2]string{pool, id}]; r != nil {
			return r, nil
		}
		return nil, fs.ErrNotExist
	})
}

func (s bootStore) PutRevision(ctx context.Context, r *revision.Revision) error {
	return s.call(ctx, "put a payload of "+r.Pool, true, func() error {
		if key := [2]string{r.Pool, r.ID}; s.payloads[key] == nil {
			s.demand(s.command.plan, "storing a Revision of "+r.Pool, stores(r.Pool, r.ID))
		}
		s.payloads[[2]string{r.Pool, r.ID}] = r
		return nil
	})
}

func (s bootStore) removeRevision(key [2]string) {
	if s.payloads[key] != nil {
		s.demand(s.command.plan, "removing a Revision of "+key[0], unstores(key[0]+"-"+key[1]))
		delete(s.payloads, key)
	}
}

func (s bootStore) RemoveRevision(ctx context.Context, pool, id string) error {
	return s.call(ctx, "remove a payload of "+pool, true, func() error {
		if s.boots[pool].Revision == id {
			s.violate("the Revision that new nodes of %s get was removed", pool)
		}
		s.removeRevision([2]string{pool, id})
		return nil
	})
}

func (s bootStore) Files(ctx context.Context) ([]string, error) {
	return read(ctx, s.World, "list files", func() ([]string, error) { return slices.Collect(maps.Keys(s.files)), nil })
}

func (s bootStore) put(ctx context.Context, call, name string) error {
	return s.call(ctx, call, true, func() error {
		s.files[name] = true
		return nil
	})
}

func (s bootStore) PutFile(ctx context.Context, _ io.Reader, _ int64, digest string) error {
	return s.put(ctx, "put a file", digest)
}

func (s bootStore) Agents(ctx context.Context) ([]string, error) {
	return read(ctx, s.World, "list agents", func() ([]string, error) {
		if s.files["agent "+arch] {
			return []string{arch}, nil
		}
		return nil, nil
	})
}

func (s bootStore) PutAgent(ctx context.Context, arch string, _ io.Reader, _ int64, _ string) error {
	return s.put(ctx, "put the agent", "agent "+arch)
}

func (s bootStore) Tidy(ctx context.Context, boots []protocol.Boot) error {
	return s.call(ctx, "tidy the boot store", true, func() error {
		s.demand(s.command.plan, "tidying the boot store", func(step plan.Step) bool { return step.Subject == "boot store" })
		maps.DeleteFunc(s.boots, func(pool string, _ protocol.Boot) bool {
			return !slices.ContainsFunc(boots, func(boot protocol.Boot) bool { return boot.Pool == pool })
		})
		for key := range s.payloads {
			if !slices.ContainsFunc(boots, func(boot protocol.Boot) bool { return key == [2]string{boot.Pool, boot.Revision} }) {
				s.removeRevision(key)
			}
		}
		return nil
	})
}

func (s bootStore) ForgetHosts(_ context.Context, instances func() ([]string, error)) error {
	_, err := instances()
	return err
}
