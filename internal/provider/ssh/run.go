package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"slipway/internal/provider"
	"slipway/internal/provider/remote"
	"slipway/internal/sys/process"
)

// Run implements provider.Provider.
func (p *Provider) Run(ctx context.Context, machine provider.Machine, command provider.Command) error {
	return p.run(ctx, machine.Host, true, command)
}

func (p *Provider) run(ctx context.Context, host string, asRoot bool, command provider.Command) error {
	client, err := p.connections.Get(ctx, host)
	if err != nil {
		return err
	}
	if asRoot && client.User() != "root" {
		command.Args = append([]string{"sudo", "-n", "--"}, command.Args...)
	}
	return remote.Run(ctx, client, host, command)
}

func (p *Provider) script(ctx context.Context, host string, asRoot bool, script string) (string, error) {
	var stdout, stderr bytes.Buffer
	err := p.run(ctx, host, asRoot, provider.Command{Args: []string{"sh", "-c", script}, Stdout: &stdout, Stderr: &stderr})
	if _, ran := errors.AsType[process.ExitError](err); ran {
		err = fmt.Errorf("host %s: %w%s", host, err, process.Quote(stderr.String(), 3))
	}
	return strings.TrimSpace(stdout.String()), err
}
