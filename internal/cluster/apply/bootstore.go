package apply

import (
	"context"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/compile"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
	"slipway/internal/state"
)

// upload puts files where nodes can fetch them, so that each crosses the user's line once.
func (r *run) upload(ctx context.Context, set artifact.Set) (files []protocol.StoreFile, err error) {
	r.uploading.Lock()
	defer r.uploading.Unlock()
	stored, err := r.Backend.BootStore.Files(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Done(r.Name, "")
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, name := range slices.Sorted(maps.Keys(set)) {
		file := set[name]
		files = append(files, protocol.StoreFile{Path: name, SHA256: file.SHA256, Executable: file.Executable})
		if slices.Contains(stored, file.SHA256) {
			continue
		}
		group.Go(func() error {
			r.Progress(r.Name, "uploading programs and images")
			content, err := file.Open(ctx)
			if err != nil {
				return err
			}
			defer content.Close()
			return r.Backend.BootStore.PutFile(ctx, content, file.Size, file.SHA256)
		})
	}
	return files, group.Wait()
}

// uploadAgent puts the agent where user data looks for it.
func (r *run) uploadAgent(ctx context.Context, arch string, agent artifact.File) error {
	r.uploading.Lock()
	defer r.uploading.Unlock()
	stored, err := r.Backend.BootStore.Agents(ctx)
	if err != nil || (slices.Contains(stored, arch) && r.Record().Agents[arch] == agent.SHA256) {
		return err
	}
	content, err := agent.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := r.Backend.BootStore.PutAgent(ctx, arch, content, agent.Size, agent.SHA256); err != nil {
		return err
	}
	return r.Update(func(record *state.Record) {
		if record.Agents == nil {
			record.Agents = map[string]string{}
		}
		record.Agents[arch] = agent.SHA256
	})
}

// publishBoot makes the pool's Revision that of its new nodes.
func (r *run) publishBoot(ctx context.Context, pool *compile.Pool, keysOnly bool) (boot protocol.Boot, err error) {
	if keysOnly {
		boot = r.keys.Rekey(r.Seen.Boots[pool.Name], pool.Revision)
		if err := r.Backend.BootStore.PutRevision(ctx, pool.Revision); err != nil {
			return boot, err
		}
		return boot, r.Backend.BootStore.PutBoot(ctx, boot)
	}
	agent, err := r.Supply.Agent(ctx, pool.Arch)
	if err != nil {
		return boot, err
	}
	site, err := r.Backend.Stacks.Site()
	if err != nil {
		return boot, err
	}
	boot = protocol.Boot{Format: revision.Format, Cluster: r.Name, ClusterUID: r.Record().UID, Pool: pool.Name, Revision: pool.Revision.ID,
		Marks: pool.Marks, Agent: agent.SHA256, LoginKey: site.LoginKey, OrderKey: r.SigningKey().Public(), Hosted: r.Hosted, Karpenter: pool.Karpenter,
		Profile: pool.Profile, Role: site.Roles[pool.Profile], RepairAfter: pool.RepairAfter}
	if !boot.Hosted {
		boot.ControlPlane, boot.CA = site.ControlPlane, r.keys.InUse[pki.ClusterCA+".crt"]
	}
	set, err := r.Supply.Gather(ctx, r.Target.Needs(pool.Revision, pool.Arch, nil))
	if err != nil {
		return boot, err
	}
	set[paths.AgentBinaryPath(boot.Agent)] = agent
	if boot.Files, err = r.upload(ctx, set); err != nil {
		return boot, err
	}
	if err := r.Backend.BootStore.PutRevision(ctx, pool.Revision); err != nil {
		return boot, err
	}
	if err := r.uploadAgent(ctx, pool.Arch, agent); err != nil {
		return boot, err
	}
	return boot, r.Backend.BootStore.PutBoot(ctx, boot)
}

func (r *run) tidyBootStore(ctx context.Context, work plan.TidyBootStore) error {
	var boots []protocol.Boot
	for i := range r.Target.Pools {
		boot, err := r.publishBoot(ctx, &r.Target.Pools[i], work.KeysOnly)
		if err != nil {
			return err
		}
		boots = append(boots, boot)
	}
	if err := r.Backend.BootStore.Tidy(ctx, boots); err != nil {
		return err
	}
	return r.Backend.BootStore.ForgetHosts(ctx, func() (ids []string, err error) {
		machines, err := r.Machines(ctx)
		for _, machine := range machines {
			ids = append(ids, path.Base(machine.ID))
		}
		return ids, err
	})
}
