package host

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"slipway/internal/agent/apt"
	"slipway/internal/node/revision"
	"slipway/internal/sys/process"
)

// Install implements engine.Host.
func (*Machine) Install(ctx context.Context, r *revision.Revision, packages []string) error {
	if r.Hosted {
		return installRPMs(ctx, r, packages)
	}
	return Apt(r).Install(ctx, packages)
}

// Apt returns the package manager of a node with that Revision.
func Apt(r *revision.Revision) apt.Apt { return apt.Apt{Env: environment(r), Declared: r.Packages} }

func installRPMs(ctx context.Context, r *revision.Revision, packages []string) error {
	var missing []string
	for _, entry := range packages {
		name := strings.Replace(entry, "=", "-", 1)
		if _, err := process.Output(ctx, "rpm", "--query", name); err != nil {
			missing = append(missing, name)
		}
	}
	if missing == nil {
		return nil
	}
	command := exec.CommandContext(ctx, "dnf", append([]string{"--quiet", "--assumeyes", "install"}, missing...)...)
	command.Env = environment(r)
	if _, err := process.Run(command); err != nil {
		return fmt.Errorf("cannot install %s: %w", strings.Join(missing, ", "), err)
	}
	return nil
}
