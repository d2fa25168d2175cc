package local

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"slipway/internal/node/paths"
	"slipway/internal/provider"
)

// The engine's volumes, which outlive a machine: etcd's data, and the volumes of workloads.

const keptDir = "/kept"

func (p *Provider) etcdVolume(machine provider.Machine) string {
	return machine.Name + "-etcd" + p.volumeSuffix()
}

// dataVolume exists from a node's first replacement on, if the node had data then.
func (p *Provider) dataVolume(machine provider.Machine) string {
	return machine.Name + "-volumes" + p.volumeSuffix()
}

func (p *Provider) volumeSuffix() string { return "-" + p.cluster.UID }

// keepData copies the workloads' volumes out of a machine that has stopped, unless they lie in its dataVolume already.
func (p *Provider) keepData(ctx context.Context, machine provider.Machine, id string) error {
	const script = `set -e
if [ ! "$1" -ef "$2" ]; then find "$2" -mindepth 1 -delete; [ ! -d "$1" ] || cp -a "$1/." "$2"; sync -f "$2"; fi
ls -A "$2"`
	e := p.memory.Engine
	image, err := e.run(ctx, "container", "inspect", "--format={{.Image}}", id)
	if err != nil {
		return err
	}
	kept, err := e.run(ctx, slices.Concat(e.creation("run"), []string{"--rm", "--network=none", "--label=" + clusterLabel + "=" + p.cluster.UID,
		"--security-opt=label=disable", "--volumes-from=" + id, "--volume=" + p.dataVolume(machine) + ":" + keptDir, image,
		"sh", "-c", script, "sh", paths.VolumeDir, keptDir})...)
	if err != nil {
		return fmt.Errorf("the volumes of %s cannot be kept, so the machine stays, switched off; slipway start brings it back: %w", machine.Name, err)
	}
	if kept != "" {
		return nil
	}
	_, _ = e.run(ctx, "volume", "rm", p.dataVolume(machine)) // It stays if the machine has it mounted.
	return nil
}

func (p *Provider) findVolumes(ctx context.Context, suffixes ...string) ([]string, error) {
	volumes, err := p.memory.Engine.lines(ctx, "volume", "ls", "--quiet")
	return slices.DeleteFunc(volumes, func(name string) bool {
		return !slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	}), err
}

func (p *Provider) removeVolumes(ctx context.Context, suffixes ...string) error {
	volumes, err := p.findVolumes(ctx, suffixes...)
	if len(volumes) == 0 {
		return err
	}
	return p.memory.Engine.change(ctx, append([]string{"volume", "rm"}, volumes...)...)
}
