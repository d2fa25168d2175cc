package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"slipway/internal/sys/process"
	"slipway/test/sshbed"
)

// The flag that both clusters get, and one that crashes the API server.
const goodFlag, badFlag = "event-ttl", "evnet-ttl"

// design is all that differs between the specs of a run.
type design struct {
	// members is the size of the control plane; 0 for one.
	members, workers int
	// hosts holds the addresses of ssh hosts, the control plane's first. With none, the nodes are local.
	hosts []string
	// flag is the API server's, and hours its value less two.
	flag  string
	hours int
	// unit is the version of the workers' service; 0 for none.
	unit int
	// file is the version of a file on the workers that nothing reads; 0 for none.
	file int
	// backups schedules them.
	backups bool
}

const plainFile = "/etc/bench.conf"

func (d design) spec() string {
	args, units, files, every := "", "", "", "0s"
	if d.backups {
		every = "1h"
	}
	if d.flag != "" {
		args = fmt.Sprintf("%s: %dh", d.flag, 2+d.hours)
	}
	if d.unit > 0 {
		units = fmt.Sprintf("{name: sleeper.service, content: %q}", sleeper(d.unit))
	}
	if d.file > 0 {
		files = fmt.Sprintf(`{path: %s, content: "%d"}`, plainFile, d.file)
	}
	provider, members, workers := "{local: {isolated: true}}", fmt.Sprint("count: ", max(d.members, 1)), fmt.Sprint("count: ", d.workers)
	if d.hosts != nil {
		provider, members, workers = sshbed.Provider, "hosts: ["+d.hosts[0]+"]", "hosts: ["+strings.Join(d.hosts[1:], ", ")+"]"
	}
	return fmt.Sprintf(`apiVersion: slipway/v1
kind: Cluster
metadata: {name: bench}
spec:
  provider: %s
  backup: {every: %s}
  controlPlane: {%s, apiServer: {args: {%s}}}
  pools: [{name: workers, %s, node: {units: [%s], files: [%s]}}]
`, provider, every, members, args, workers, units, files)
}

// slipwayCluster is driven by the command line, as a user's is.
type slipwayCluster struct {
	*bench
	design
	home     string
	timeline *timeline
	// memory is the most that a command has held, in MiB.
	memory    float64
	isDeleted bool
}

// withCluster runs work on a cluster that is yet to be applied, and deletes that.
func (b *bench) withCluster(ctx context.Context, log string, d design, work func(*slipwayCluster) error) (err error) {
	if err := b.warmCaches(ctx); err != nil {
		return err
	}
	c := &slipwayCluster{bench: b, design: d}
	if c.timeline, err = newTimeline(b.logPath(log)); err != nil {
		return err
	}
	defer c.timeline.file.Close()
	if c.home, err = os.MkdirTemp("", "slipway-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.remove(context.WithoutCancel(ctx))) }()
	return work(c)
}

func (b *bench) slipwayCluster(ctx context.Context) error {
	return b.withCluster(ctx, "slipway", design{workers: 2}, func(c *slipwayCluster) error { return c.measure(ctx) })
}

func (c *slipwayCluster) measure(ctx context.Context) error {
	if err := c.create(ctx); err != nil {
		return err
	}
	for _, step := range []struct {
		row string
		do  func(context.Context) error
	}{
		{"plan", c.plan}, {"status", c.statusAndCheck}, {"flag", c.changeFlag}, {"revert", c.revert}, {"idle", c.idle},
		{"checks", c.checks}, {"change", c.changeOneNode},
	} {
		if c.wants(step.row) {
			if err := step.do(ctx); err != nil {
				return fmt.Errorf("%s: %w", step.row, err)
			}
		}
	}
	return nil
}

func (c *slipwayCluster) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, c.slipway, args...)
	command.Env = append(os.Environ(), "SLIPWAY_HOME="+c.home, "XDG_CONFIG_HOME="+c.home)
	command.Dir = c.home
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	return command
}

// timed runs a command on the spec of a design, and returns its seconds and all that it printed.
func (c *slipwayCluster) timed(ctx context.Context, d design, args ...string) (float64, string, error) {
	var output bytes.Buffer
	command, both := c.command(ctx, append([]string{"--file=-"}, args...)...), io.MultiWriter(&output, c.timeline)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(d.spec()), both, both
	c.timeline.note("$ slipway %s, with %+v", args[0], d)
	began := time.Now()
	err := command.Run()
	seconds := time.Since(began).Seconds()
	if command.ProcessState != nil {
		c.memory = max(c.memory, float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
	}
	c.timeline.note("ended after %s s", format(seconds))
	if err != nil {
		err = fmt.Errorf("slipway %s: %w%s", args[0], err, process.Quote(output.String(), 10))
	}
	return seconds, output.String(), err
}

func (c *slipwayCluster) apply(ctx context.Context) (float64, string, error) {
	return c.timed(ctx, c.design, "apply", "--yes")
}

func (c *slipwayCluster) on(ctx context.Context, node, script string) (string, error) {
	output, err := process.Run(c.command(ctx, "exec", "--name", "bench", node, "--", "bash", "-ec", script))
	return strings.TrimSpace(string(output)), err
}

func (c *slipwayCluster) nodes() []string {
	var nodes []string
	for i := range max(c.members, 1) {
		nodes = append(nodes, fmt.Sprint("control-plane-", i+1))
	}
	for i := range c.workers {
		nodes = append(nodes, fmt.Sprint("workers-", i+1))
	}
	return nodes
}

func (c *slipwayCluster) remove(ctx context.Context) error {
	if c.isDeleted {
		return os.RemoveAll(c.home)
	}
	for _, node := range c.nodes() {
		journal, _ := c.on(ctx, node, journalScript) // After a failure the node may not exist.
		_ = os.WriteFile(strings.TrimSuffix(c.timeline.file.Name(), ".log")+"-"+node+".log", []byte(journal), 0o644)
	}
	if _, err := process.Run(c.command(ctx, "delete", "--name", "bench", "--yes", "--force")); err != nil {
		return fmt.Errorf("%w; its state is in %s", err, c.home)
	}
	return os.RemoveAll(c.home)
}
