package apply

import (
	"context"
	"path"

	"slipway/internal/cluster/plan"
	"slipway/internal/config/compile"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
)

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
		Marks: pool.Marks, Agent: agent.SHA256, Protocol: protocol.Number,
		LoginKey: site.LoginKey, OrderKey: r.SigningKey().Public(), Hosted: r.Hosted, Karpenter: pool.Karpenter,
		Profile: pool.Profile, Role: site.Roles[pool.Profile], RepairAfter: pool.RepairAfter}
	if !boot.Hosted {
		boot.ControlPlane, boot.CA = site.ControlPlane, r.keys.InUse[pki.ClusterCA+".crt"]
	}
	set, err := r.Supply.Gather(ctx, r.Target.Needs(pool.Revision, pool.Arch, nil))
	if err != nil {
		return boot, err
	}
	set[paths.AgentBinaryPath(boot.Agent)] = agent
	if boot.Files, err = r.upload.Files(ctx, set); err != nil {
		return boot, err
	}
	if err := r.Backend.BootStore.PutRevision(ctx, pool.Revision); err != nil {
		return boot, err
	}
	if err := r.upload.Agent(ctx, pool.Arch, agent); err != nil {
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
