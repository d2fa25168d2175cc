package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"slipway/internal/artifact"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
)

// equip gives a node what it lacks for a Revision, and returns the order to go there.
func (r *run) equip(ctx context.Context, n *node, wanted *revision.Revision, more artifact.Set) (protocol.Order, error) {
	agent, err := r.supply.agent(ctx, n.Arch)
	if err != nil {
		return protocol.Order{}, err
	}
	set, err := r.supply.gather(ctx, r.supply.needs(wanted, n.Arch, n.seen.Store))
	if err != nil {
		return protocol.Order{}, err
	}
	set[paths.AgentBinaryPath(agent.SHA256)] = agent
	maps.Copy(set, more)
	return protocol.Order{Revision: wanted.ID, Agent: agent.SHA256}, r.send(ctx, n, set)
}

func (r *run) send(ctx context.Context, n *node, set artifact.Set) (err error) {
	maps.DeleteFunc(set, func(path string, _ artifact.File) bool { return slices.Contains(n.seen.Store, path) })
	if len(set) == 0 {
		return nil
	}
	r.reporter.Progress(n.Name, "receiving programs and images")
	sent := slices.Collect(maps.Keys(set))
	if r.cloud != nil {
		if set, err = r.sendByDepot(ctx, n, set); err != nil {
			return err
		}
	}
	if len(set) > 0 {
		archive := set.Tar(ctx)
		defer archive.Close()
		if err := r.call(ctx, n.Machine, paths.AgentPath, archive, nil, "receive"); err != nil {
			return err
		}
	}
	n.seen.Store = append(n.seen.Store, sent...)
	return nil
}

// sendByDepot returns what it leaves unsent: a snapshot, as every node can read the depot's store.
func (r *run) sendByDepot(ctx context.Context, n *node, set artifact.Set) (artifact.Set, error) {
	secret := artifact.Set{}
	if snapshot, has := set[paths.SnapshotPath]; has {
		secret[paths.SnapshotPath] = snapshot
		delete(set, paths.SnapshotPath)
	}
	files, err := r.stock(ctx, set)
	if err != nil {
		return nil, err
	}
	return secret, r.ask(ctx, n.Machine, files, nil, "fetch")
}

// sendAgent needs nothing on the machine but a shell and coreutils.
func (r *run) sendAgent(ctx context.Context, n *node, agent artifact.File) error {
	r.reporter.Progress(n.Name, "receiving the agent")
	content, err := agent.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	target := paths.AgentBinaryPath(agent.SHA256)
	const script = `set -e; mkdir -p "$1"; cat >"$2.part"; echo "$3  $2.part" | sha256sum --check --status; chmod 755 "$2.part"; sync "$2.part"; mv "$2.part" "$2"`
	err = r.provider.Run(ctx, n.Machine, provider.Command{Args: []string{"sh", "-c", script, "sh", path.Dir(target), target, agent.SHA256}, Stdin: content})
	if _, ran := errors.AsType[provider.ExitError](err); ran {
		return fmt.Errorf("the agent did not arrive whole at %s (%w); check that the disk has room", target, err)
	}
	return err
}
