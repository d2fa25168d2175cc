package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"runtime"
	"strings"

	"slipway/internal/artifact"
	"slipway/internal/cluster/supply"
	"slipway/internal/config"
	"slipway/internal/config/compile"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/provider"
	"slipway/internal/provider/local"
	"slipway/internal/sys/process"
)

// machines are bare ones of the local provider: Slipway's node image, with no agent running.
type machines struct {
	*local.Provider
	target *config.Target
	store  artifact.Set
	agent  artifact.File
}

func (b *bench) newMachines(ctx context.Context) (m *machines, err error) {
	m = &machines{}
	if m.target, err = compileSpec(ctx, design{workers: 2}.spec()); err != nil {
		return nil, err
	}
	if m.target.Bundle == nil {
		return nil, fmt.Errorf("%s is no bundle; run make bundle", b.bundle)
	}
	if m.store, err = nodeStore(ctx, m.target, m.target.Pools); err != nil {
		return nil, err
	}
	if m.agent, err = artifact.LocalFile(b.agent); err != nil {
		return nil, err
	}
	tell := func(message string) { log.Print("  ", message) }
	m.Provider, err = local.New(ctx, provider.Cluster{Name: "kubeadm", UID: strings.ToLower(rand.Text()),
		Founded: func() bool { return false }, Remember: func(any) error { return nil }, Progress: tell, Warn: tell}, spec.Local{Isolated: true})
	return m, err
}

// nodeStore returns the programs and images that `apply` gives the nodes of some pools.
func nodeStore(ctx context.Context, target *config.Target, pools []compile.Pool) (artifact.Set, error) {
	needs := map[string]artifact.Key{}
	for _, pool := range pools {
		maps.Copy(needs, target.Needs(pool.Revision, runtime.GOARCH, nil))
	}
	files, err := supply.New(target, func(string) {})
	if err != nil {
		return nil, err
	}
	return files.Gather(ctx, needs)
}

// warmCaches builds the node image, so that neither side is timed doing so.
func (b *bench) warmCaches(ctx context.Context) error {
	m, err := b.newMachines(ctx)
	if err != nil {
		return err
	}
	return errors.Join(m.Prepare(ctx, m.store, m.agent), m.Teardown(context.WithoutCancel(ctx)))
}

func (m *machines) create(ctx context.Context, pool string, number int) (provider.Machine, error) {
	return m.Create(ctx, provider.Machine{Name: fmt.Sprintf("kubeadm-%s-%d", pool, number), Pool: pool, UserData: m.target.Pool(pool).UserData})
}

// shell runs a script with arguments, and returns its standard output.
func (m *machines) shell(ctx context.Context, machine provider.Machine, stdin io.Reader, script string, args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	err := m.Run(ctx, machine, provider.Command{Stdin: stdin, Stdout: &stdout, Stderr: &stderr,
		Args: append([]string{"env", "KUBECONFIG=" + paths.AdminKubeconfig, "bash", "-ec", script, "bash"}, args...)})
	if err != nil {
		err = fmt.Errorf("%s: %w%s", machine.Name, err, process.Quote(stderr.String(), 15))
	}
	return stdout.String(), err
}
