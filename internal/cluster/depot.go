package cluster

import (
	"context"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/aws/awsname"
	"slipway/internal/config/compile"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
	"slipway/internal/state"
)

func (c *Cluster) upload(ctx context.Context, name string, file artifact.File) error {
	content, err := file.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	return c.depot.Upload(ctx, name, content, file.Size, file.SHA256)
}

// stock puts files where nodes can fetch them, so that each crosses the user's line once.
func (r *run) stock(ctx context.Context, set artifact.Set) (files []protocol.StoreFile, err error) {
	r.stocking.Lock()
	defer r.stocking.Unlock()
	stored, err := r.depot.List(ctx, awsname.StoreDir)
	if err != nil {
		return nil, err
	}
	defer r.reporter.Done(r.Name(), "")
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, name := range slices.Sorted(maps.Keys(set)) {
		file := set[name]
		files = append(files, protocol.StoreFile{Path: name, SHA256: file.SHA256, Executable: file.Executable})
		if !slices.Contains(stored, file.SHA256) {
			group.Go(func() error {
				r.reporter.Progress(r.Name(), "uploading programs and images")
				return r.upload(ctx, path.Join(awsname.StoreDir, file.SHA256), file)
			})
		}
	}
	return files, group.Wait()
}

// stockAgent puts the agent where user data looks for it.
func (r *run) stockAgent(ctx context.Context, arch string) error {
	r.stocking.Lock()
	defer r.stocking.Unlock()
	agent, err := r.supply.agent(ctx, arch)
	if err != nil {
		return err
	}
	stored, err := r.depot.List(ctx, awsname.AgentDir)
	if err != nil || (slices.Contains(stored, arch) && r.record.Agents[arch] == agent.SHA256) {
		return err
	}
	if err := r.upload(ctx, path.Join(awsname.AgentDir, arch), agent); err != nil {
		return err
	}
	return r.update(func(record *state.Record) {
		record.Agents = merged(record.Agents, map[string]string{arch: agent.SHA256})
	})
}

// bootOf returns what the spec decides of a pool's boot record.
func (c *Cluster) bootOf(ctx context.Context, supply *supply, pool *compile.Pool) (protocol.Boot, error) {
	agent, err := supply.agent(ctx, pool.Arch)
	return protocol.Boot{Format: revision.Format, Cluster: c.Name(), ClusterUID: c.record.UID, Pool: pool.Name, Revision: pool.Revision.ID, Marks: pool.Marks,
		Agent: agent.SHA256, Hosted: c.IsHosted(), Karpenter: pool.Karpenter}, err
}

// publishBoot makes the pool's Revision that of its new nodes.
func (r *run) publishBoot(ctx context.Context, pool *compile.Pool) (protocol.Boot, error) {
	boot, err := r.bootOf(ctx, r.supply, pool)
	if err != nil {
		return boot, err
	}
	site, err := r.cloud.Site()
	if err != nil {
		return boot, err
	}
	boot.LoginKey = site.LoginKey
	if !boot.Hosted {
		boot.ControlPlane, boot.CA = site.ControlPlane, r.keys[pki.ClusterCA+".crt"]
	}
	set, err := r.supply.gather(ctx, r.supply.needs(pool.Revision, pool.Arch, nil))
	if err != nil {
		return boot, err
	}
	if set[paths.AgentBinaryPath(boot.Agent)], err = r.supply.agent(ctx, pool.Arch); err != nil {
		return boot, err
	}
	if boot.Files, err = r.stock(ctx, set); err != nil {
		return boot, err
	}
	if err := r.depot.PutRevision(ctx, pool.Revision); err != nil {
		return boot, err
	}
	if err := r.stockAgent(ctx, pool.Arch); err != nil {
		return boot, err
	}
	return boot, r.depot.PutBoot(ctx, boot)
}

// tidyDepot leaves each pool what its new nodes need, and nothing of pools that are gone.
func (r *run) tidyDepot(ctx context.Context) error {
	var boots []protocol.Boot
	for i := range r.target.Pools {
		boot, err := r.publishBoot(ctx, &r.target.Pools[i])
		if err != nil {
			return err
		}
		boots = append(boots, boot)
	}
	if err := r.depot.Tidy(ctx, boots); err != nil {
		return err
	}
	return r.depot.ForgetHosts(ctx, func() (ids []string, err error) {
		machines, err := r.provider.List(ctx)
		for _, machine := range machines {
			ids = append(ids, path.Base(machine.ID))
		}
		return ids, err
	})
}
