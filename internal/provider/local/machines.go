package local

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
)

const bootScript = "/usr/local/sbin/slipway-boot.sh"

func (p *Provider) publishesPorts(machine provider.Machine) bool {
	return machine.Pool == revision.ControlPlanePool && strings.HasSuffix(machine.Name, "-1") && len(p.config.Ports) > 0
}

// Create implements provider.Provider. All that sets a machine apart goes into
// one command, so that no half-made machine can be started.
func (p *Provider) Create(ctx context.Context, machine provider.Machine) (provider.Machine, error) {
	e, userData := p.memory.Engine, machine.UserData
	machine.Address, machine.UserData = p.addressFor(machine), nil
	label, err := json.Marshal(machine)
	if err != nil {
		return machine, err
	}
	names := p.resolver()
	args := slices.Concat(p.containerArgs(machine.Name, machine.Address), e.machineFlags(), []string{
		"--label=" + machineLabel + "=" + string(label), "--env=SLIPWAY_ISOLATED=" + strconv.FormatBool(p.config.Isolated),
		"--env=SLIPWAY_ADDRESS=" + machine.Address, "--env=SLIPWAY_NAMESERVERS=" + strings.Join(names.servers, " "),
		"--env=SLIPWAY_SEARCH=" + strings.Join(names.search, " "), "--env=SLIPWAY_USER_DATA=" + encode(userData)})
	if p.preload != "" {
		args = append(args, "--volume="+p.preload+":"+preloadDir+":ro")
	}
	if machine.Pool == revision.ControlPlanePool {
		// Every node waits for the API, so on a busy machine that comes first.
		args = append(args, "--cpu-shares=8192", "--volume="+p.etcdVolume(machine)+":"+paths.EtcdDir)
	}
	if p.cluster.Founded() {
		kept, err := p.findVolumes(ctx, p.dataVolume(machine))
		if err != nil {
			return machine, err
		}
		for _, volume := range kept {
			args = append(args, "--volume="+volume+":"+paths.VolumeDir)
		}
	}
	if p.publishesPorts(machine) {
		for _, port := range p.config.Ports {
			args = append(args, "--publish=127.0.0.1:"+port)
		}
	}
	machine.Running = true
	return machine, p.launch(ctx, machine.Name, append(args, p.image, bootScript))
}

func encode(userData []byte) string {
	if len(userData) == 0 {
		return ""
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write(userData) // Into memory.
	_ = zipper.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

func (p *Provider) containerArgs(name, address string) []string {
	// The restart policy is what turns a node's reboot into a new boot.
	return append(p.memory.Engine.creation("run"), "--detach", "--name="+name, "--hostname="+name, "--restart=unless-stopped",
		"--label="+clusterLabel+"="+p.cluster.UID, "--network="+p.networkName(), "--ip="+address, "--mac-address="+hardwareAddress(address))
}

func (p *Provider) launch(ctx context.Context, name string, args []string) error {
	err := p.memory.Engine.change(ctx, args...)
	if err == nil || !strings.Contains(err.Error(), "container name") {
		return err
	}
	if removed, err := p.remove(ctx, name); err != nil {
		return err
	} else if !removed {
		return fmt.Errorf("a container named %s exists and is not this cluster's; give the cluster another name", name)
	}
	return p.memory.Engine.change(ctx, args...)
}

// find returns the id of this cluster's container of that name, if there is one.
func (p *Provider) find(ctx context.Context, name string) ([]string, error) {
	return p.memory.Engine.lines(ctx, "ps", "--all", "--quiet", p.filter(), "--filter=name=^/?"+name+"$")
}

func (p *Provider) remove(ctx context.Context, name string) (bool, error) {
	ids, err := p.find(ctx, name)
	return len(ids) > 0, errors.Join(err, p.removeAll(ctx, ids))
}

func (p *Provider) removeAll(ctx context.Context, ids []string) error {
	args := []string{"rm", "--force", "--volumes"}
	if p.memory.Engine == podman {
		args = append(args, "--time=0")
	}
	if len(ids) == 0 {
		return nil
	}
	return p.memory.Engine.change(ctx, append(args, ids...)...)
}

// Destroy implements provider.Provider.
func (p *Provider) Destroy(ctx context.Context, machine provider.Machine, how provider.Removal) error {
	ids, err := p.find(ctx, machine.Name)
	if err != nil {
		return err
	}
	if len(ids) > 0 && !how.DropVolumes {
		patience := "--time=0" // It is drained, or given up.
		if how.KeepEtcd {
			patience = "--time=30"
		}
		_ = p.memory.Engine.change(ctx, "stop", patience, ids[0]) // It may be stopped already, and etcd survives a kill too.
		if err := p.keepData(ctx, machine, ids[0]); err != nil {
			return err
		}
	}
	if err := p.removeAll(ctx, ids); err != nil {
		return err
	}
	var dropped []string
	if !how.KeepEtcd {
		dropped = append(dropped, p.etcdVolume(machine))
	}
	if how.DropVolumes {
		dropped = append(dropped, p.dataVolume(machine))
	}
	return p.removeVolumes(ctx, dropped...)
}

// Teardown implements provider.Provider.
func (p *Provider) Teardown(ctx context.Context) error {
	ids, err := p.memory.Engine.lines(ctx, "ps", "--all", "--quiet", p.filter())
	if err != nil {
		return err
	}
	return errors.Join(p.removeAll(ctx, ids), p.removeVolumes(ctx, p.volumeSuffix()), p.removeNetwork(ctx))
}

// Stop implements provider.Power.
func (p *Provider) Stop(ctx context.Context, machines []provider.Machine) error {
	return p.power(ctx, append(slices.Clone(machines), provider.Machine{Name: p.frontName()}), "stop", "--time=60")
}

// Start implements provider.Power.
func (p *Provider) Start(ctx context.Context, machines []provider.Machine) error {
	if err := p.power(ctx, append(slices.Clone(machines), provider.Machine{Name: p.frontName()}), "start"); err != nil {
		return err
	}
	var group errgroup.Group
	for _, machine := range machines {
		group.Go(func() error { return p.renewResolver(ctx, machine) })
	}
	return group.Wait()
}

func (p *Provider) power(ctx context.Context, machines []provider.Machine, args ...string) error {
	var group errgroup.Group
	for _, machine := range machines {
		group.Go(func() error {
			ids, err := p.find(ctx, machine.Name)
			if len(ids) == 0 {
				return err
			}
			return p.memory.Engine.change(ctx, slices.Concat(args, ids)...)
		})
	}
	return group.Wait()
}
