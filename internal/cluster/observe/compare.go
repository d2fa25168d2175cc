package observe

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/payload"
	"slipway/internal/cluster/rollout"
	"slipway/internal/cluster/supply"
	"slipway/internal/config"
	"slipway/internal/config/iam"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
)

// comparison is the work of Compare. Each of its parts fills in fields of its own.
type comparison struct {
	*client.Client
	cluster *live.Cluster
	target  *config.Target
	supply  *supply.Supply
	found   live.Compared
}

// Compare reads all else that a plan for the target needs.
func Compare(ctx context.Context, c *client.Client, cluster *live.Cluster, target *config.Target, supply *supply.Supply) (live.Compared, error) {
	o := &comparison{Client: c, cluster: cluster, target: target, supply: supply}
	// The provider's refusals come first, and its other answers depend on its survey.
	if err := o.assign(ctx); err != nil {
		return live.Compared{}, err
	}
	parts := []func(context.Context) error{o.agents, o.addons, o.coreAddons, o.unwantedProxy, o.policies,
		o.access, o.awsAuth, o.boots, o.payloads}
	err := rollout.Each(parts, func(part func(context.Context) error) error { return part(ctx) })
	if ctx.Err() != nil {
		return live.Compared{}, context.Cause(ctx)
	}
	return o.found, err
}

func (o *comparison) assign(ctx context.Context) (err error) {
	if o.Backend.Stacks != nil {
		if o.found.Stacks, err = o.Backend.Stacks.Survey(ctx, provider.NeedsOf(o.target.Desired)); err != nil {
			return err
		}
	}
	o.found.Assigned = map[string][]provider.Machine{}
	for _, pool := range o.target.Pools {
		machines, assignErr := o.Backend.Machines.Assign(ctx, pool.Name, pool.Size, pool.Hosts)
		o.found.Assigned[pool.Name], err = machines, errors.Join(err, assignErr)
	}
	return err
}

func (o *comparison) agents(ctx context.Context) error {
	var architectures []string
	for _, pool := range o.target.Pools {
		if o.BootStore {
			architectures = append(architectures, pool.Arch)
		}
		for _, machine := range o.found.Assigned[pool.Name] {
			if n, exists := o.cluster.Nodes.Find(machine.Name); exists {
				machine = n.Machine
			}
			architectures = append(architectures, machine.Arch)
		}
	}
	o.found.Agents = map[string]string{}
	for _, arch := range architectures {
		agent, err := o.supply.Agent(ctx, arch)
		if err != nil {
			return err
		}
		o.found.Agents[arch] = agent.SHA256
	}
	return nil
}

func (o *comparison) awsAuth(ctx context.Context) error {
	isUsed := o.cluster.Record.AWSAuth != nil || o.target.Spec.Authentication.AWS.MappingsIn(iam.EKSConfigMap) != nil
	if !o.cluster.HasAPI() || !isUsed {
		return nil
	}
	configMap, err := o.AWSAuth(ctx)
	if err == nil {
		o.found.AWSAuth = configMap.Data
	}
	return err
}

func (o *comparison) boots(ctx context.Context) error {
	if !o.BootStore {
		return nil
	}
	o.found.Boots = map[string]protocol.Boot{}
	for _, pool := range o.target.Pools {
		boot, err := o.Backend.BootStore.Boot(ctx, pool.Name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		o.found.Boots[pool.Name] = boot
	}
	return nil
}

// payloads does not fail where Secrets cannot be read, as the change may be what mends that.
func (o *comparison) payloads(ctx context.Context) error {
	if !o.cluster.Exists || (!o.cluster.HasAPI() && !o.BootStore) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	stored, err := payload.Of(o.Client).List(ctx)
	if err == nil {
		o.found.Payloads = append([]live.Payload{}, stored...)
	}
	if o.BootStore {
		return err
	}
	return nil
}

// Stored is Compare for a target that only differs in its keys.
func Stored(ctx context.Context, c *client.Client, cluster *live.Cluster, target *config.Target) (live.Compared, error) {
	o := &comparison{Client: c, cluster: cluster, target: target}
	err := errors.Join(o.boots(ctx), o.payloads(ctx))
	return o.found, err
}

// Workloads lists the pods of the given nodes, and all PersistentVolumes.
func Workloads(ctx context.Context, c *client.Client, nodes ...string) (found live.Workloads) {
	api, err := c.API(ctx)
	if err != nil {
		return live.Workloads{Unknown: err}
	}
	var options meta.ListOptions
	if len(nodes) == 1 {
		options.FieldSelector = "spec.nodeName=" + nodes[0]
	}
	pods := pager.New(func(ctx context.Context, options meta.ListOptions) (runtime.Object, error) {
		return api.Core.Pods(meta.NamespaceAll).List(ctx, options)
	})
	if err := pods.EachListItemWithAlloc(ctx, options, func(item runtime.Object) error {
		if pod, ok := item.(*core.Pod); ok && slices.Contains(nodes, pod.Spec.NodeName) {
			found.Pods = append(found.Pods, *pod)
		}
		return nil
	}); err != nil {
		return live.Workloads{Unknown: err}
	}
	volumes, err := api.Core.PersistentVolumes().List(ctx, meta.ListOptions{})
	if err != nil {
		return live.Workloads{Unknown: err}
	}
	found.Volumes = volumes.Items
	return found
}
