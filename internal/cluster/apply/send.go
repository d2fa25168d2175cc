package apply

import (
	"context"
	"io"
	"maps"
	"slices"

	"slipway/internal/artifact"
	"slipway/internal/cluster/plan"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/transfer"
)

// provision gives a node what it lacks for a goal, and notes the order to go there.
func (r *run) provision(ctx context.Context, name string, goal plan.Goal, more artifact.Set) (err error) {
	n := r.nodes.get(name)
	order, agent := protocol.Order{Revision: goal.ID}, r.Agent(n.Machine)
	if !goal.KeysOnly {
		if order.Agent, err = r.sendPrograms(ctx, n, goal.Revision, more); err != nil {
			return err
		}
		if err := r.takeOver(ctx, n); err != nil {
			return err
		}
	}
	// A member gets those that it may have to go back to as well.
	if goal.Keys != nil {
		if err := agent.KeepKeys(ctx, r.keys.InUse.Entries()); err != nil {
			return err
		}
	}
	key := r.SigningKey().Public()
	if !slices.Equal(n.Seen.OrderKey, key) {
		if err := agent.Trust(ctx, key); err != nil {
			return err
		}
	}
	r.nodes.update(name, func(n *node) { n.order, n.Seen.OrderKey = order, key })
	return nil
}

// sendPrograms returns the digest of the agent among them.
func (r *run) sendPrograms(ctx context.Context, n node, wanted *revision.Revision, more artifact.Set) (string, error) {
	agent, err := r.Supply.Agent(ctx, n.Arch)
	if err != nil {
		return "", err
	}
	set, err := r.Supply.Gather(ctx, r.Target.Needs(wanted, n.Arch, n.Seen.Store))
	if err != nil {
		return "", err
	}
	set[paths.AgentBinaryPath(agent.SHA256)] = agent
	maps.Copy(set, more)
	return agent.SHA256, r.send(ctx, n, set)
}

func (r *run) send(ctx context.Context, n node, set artifact.Set) (err error) {
	maps.DeleteFunc(set, func(path string, _ artifact.File) bool { return slices.Contains(n.Seen.Store, path) })
	if len(set) == 0 {
		return nil
	}
	const receiving = "receiving programs and images"
	r.Progress(n.Name, receiving)
	sent := slices.Collect(maps.Keys(set))
	if r.BootStore {
		if set, err = r.sendByBootStore(ctx, n, set); err != nil {
			return err
		}
	}
	if len(set) > 0 {
		archive := set.Tar(ctx)
		defer archive.Close()
		tell := func(amount string) { r.Progress(n.Name, receiving+": "+amount) }
		if err := transfer.Watch(archive, set.Size(), tell, func(archive io.Reader) error {
			return r.Agent(n.Machine).Receive(ctx, archive)
		}); err != nil {
			return err
		}
	}
	r.nodes.update(n.Name, func(n *node) { n.Seen.Store = slices.Concat(n.Seen.Store, sent) })
	return nil
}

// sendByBootStore returns what it leaves unsent: a restore's files, as every node can read the boot store's files.
func (r *run) sendByBootStore(ctx context.Context, n node, set artifact.Set) (artifact.Set, error) {
	secret := artifact.Set{}
	for _, path := range []string{paths.SnapshotPath, paths.RevokedPath} {
		if file, has := set[path]; has {
			secret[path] = file
			delete(set, path)
		}
	}
	files, err := r.upload.Files(ctx, set)
	if err != nil {
		return nil, err
	}
	return secret, r.Agent(n.Machine).Fetch(ctx, files)
}
