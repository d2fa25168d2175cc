// Package local runs each node as a container that boots systemd and cloud-init.
package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"slipway/internal/artifact"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/shape"
	"slipway/internal/provider"
	"slipway/internal/sys/process"
)

// Provider implements provider.Provider and provider.Power.
type Provider struct {
	cluster provider.Cluster
	config  spec.Local
	memory  memory
	// image and preload are what new machines start from; preload is a volume, and may be empty.
	image, preload string

	warnOfResolver sync.Once

	mu sync.Mutex
	// taken holds the addresses of the machines that exist or are being made.
	taken map[string]bool
}

type memory struct {
	Engine  engine `json:"engine"`
	Subnet  string `json:"subnet,omitempty"`
	APIPort int    `json:"apiPort,omitempty"`
}

const (
	clusterLabel = "slipway.cluster"
	machineLabel = "slipway.machine"
)

// New returns the provider of one cluster. It keeps to the engine that made it.
func New(ctx context.Context, cluster provider.Cluster, config spec.Local) (*Provider, error) {
	p := &Provider{cluster: cluster, config: config, taken: map[string]bool{}}
	var err error
	if cluster.Memory != nil {
		err = json.Unmarshal(cluster.Memory, &p.memory)
	} else {
		p.memory.Engine, err = findEngine(ctx)
	}
	return p, err
}

// Doctor says what this machine lacks for local clusters.
func Doctor(ctx context.Context) []provider.Finding {
	found, err := findEngine(ctx)
	if err != nil {
		return []provider.Finding{{Subject: "container engine", Err: err}}
	}
	findings := []provider.Finding{{Subject: "container engine: " + string(found)}}
	if slices.Contains(found.creation("run"), "--runtime=runc") {
		if _, err = exec.LookPath("runc"); err != nil {
			err = errors.New("podman needs it on this machine's hybrid cgroups; sudo apt-get install runc")
		}
		findings = append(findings, provider.Finding{Subject: "runc", Err: err})
	}
	return append(findings, provider.Finding{Subject: "inotify", Err: checkInotify(paths.InotifyLimit), IsWarning: true})
}

// checkInotify matters since all nodes share this machine's limit, and each container may take an instance.
func checkInotify(limitFile string) error {
	const least = 512
	text, _ := os.ReadFile(limitFile) // On another system, the engine's virtual machine has the limit.
	if limit, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && limit < least {
		return fmt.Errorf("this machine allows %d inotify instances, which some dozens of pods use up; run sudo sysctl -w fs.inotify.max_user_instances=%d", limit, least)
	}
	return nil
}

// Prepare implements provider.Provider.
func (p *Provider) Prepare(ctx context.Context, store artifact.Set, agent artifact.File) (err error) {
	if err := p.cluster.Remember(p.memory); err != nil {
		return err
	}
	if err := checkInotify(paths.InotifyLimit); err != nil {
		p.cluster.Warn(err.Error())
	}
	if p.image, err = p.ensureImage(ctx, store, agent); err != nil {
		return err
	}
	if p.preload, err = p.ensurePreload(ctx, store); err != nil {
		p.cluster.Warn("each node will import its images by itself, since unpacking them failed: " + err.Error())
	}
	if err := p.ensureNetwork(ctx); err != nil {
		return err
	}
	return p.ensureFront(ctx, paths.AgentBinaryPath(agent.SHA256))
}

func (p *Provider) filter() string { return "--filter=label=" + clusterLabel + "=" + p.cluster.UID }

// container is the part of an engine's description that matters here.
type container struct {
	ID     string
	State  struct{ Status string }
	Config struct{ Labels map[string]string }
}

func (p *Provider) containers(ctx context.Context) (containers []container, err error) {
	err = whileVanishing(ctx, func() error {
		containers, err = p.inspectContainers(ctx)
		return err
	})
	return containers, err
}

func (p *Provider) inspectContainers(ctx context.Context) ([]container, error) {
	e := p.memory.Engine
	ids, err := e.lines(ctx, "ps", "--all", "--quiet", p.filter())
	if err != nil {
		return nil, errors.Join(e.check(ctx), err)
	} else if len(ids) == 0 {
		return nil, nil
	}
	described, err := e.run(ctx, append([]string{"container", "inspect"}, ids...)...)
	if err != nil {
		return nil, err
	}
	var containers []container
	err = json.Unmarshal([]byte(described), &containers)
	return containers, err
}

// List implements provider.Provider.
func (p *Provider) List(ctx context.Context) ([]provider.Machine, error) {
	containers, err := p.containers(ctx)
	var machines []provider.Machine
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range containers {
		var machine provider.Machine
		// One that never started is an interrupted Create, which the next one replaces.
		if json.Unmarshal([]byte(c.Config.Labels[machineLabel]), &machine) == nil && c.State.Status != "created" {
			machine.Running, p.taken[machine.Address] = c.State.Status == "running", true
			machines = append(machines, machine)
		}
	}
	return machines, err
}

// Assign implements provider.Provider.
func (p *Provider) Assign(ctx context.Context, pool string, size int, _ []string) ([]provider.Machine, error) {
	machines := make([]provider.Machine, size)
	for i := range machines {
		machines[i] = provider.Machine{Name: fmt.Sprintf("%s-%s-%d", p.cluster.Name, pool, i+1), Pool: pool, Arch: runtime.GOARCH}
		if p.publishesPorts(machines[i]) {
			machines[i].Shape = map[string]string{shape.Ports: fmt.Sprint(slices.Sorted(slices.Values(p.config.Ports)))}
		}
	}
	if pool != revision.ControlPlanePool || p.cluster.Founded() {
		return machines, nil
	}
	return machines, p.refuseNamesake(ctx)
}

// refuseNamesake keeps a second state from being begun for a cluster that runs.
func (p *Provider) refuseNamesake(ctx context.Context) error {
	all, err := p.memory.Engine.lines(ctx, "ps", "--all", "--quiet", "--filter=label="+clusterLabel, "--filter=name=^/?"+p.frontName()+"$")
	if len(all) == 0 {
		return err
	}
	if own, err := p.find(ctx, p.frontName()); err != nil || len(own) > 0 {
		return err
	}
	return fmt.Errorf("a cluster called %s is on this machine, and was made with another state; %s", p.cluster.Name, provider.StateIsMissing)
}

// Run implements provider.Provider.
func (p *Provider) Run(ctx context.Context, machine provider.Machine, command provider.Command) error {
	args := []string{"exec"}
	if command.Stdin != nil {
		args = append(args, "--interactive")
	}
	if command.Terminal {
		args = append(args, "--tty")
	}
	run := p.memory.Engine.command(ctx, slices.Concat(args, []string{machine.Name}, command.Args)...)
	run.Stdin, run.Stdout, run.Stderr = command.Stdin, command.Stdout, command.Stderr
	err := run.Run()
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() > 0 {
		return process.ExitError(exit.ExitCode())
	}
	return err
}

// Endpoint implements provider.Provider.
func (p *Provider) Endpoint() string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(p.memory.APIPort))
}

// DialAPI connects to the Kubernetes API.
func (p *Provider) DialAPI(ctx context.Context) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "tcp", p.Endpoint())
}
