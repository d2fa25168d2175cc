package host

import (
	"context"
	"fmt"
	"os/exec"
	"strings"

	"slipway/internal/node/revision"
	"slipway/internal/sys/process"
)

// Install implements engine.Host.
func (*Machine) Install(ctx context.Context, r *revision.Revision, packages []string) error {
	if r.Hosted {
		return installRPMs(ctx, r, packages)
	}
	var missing []string
	for _, entry := range packages {
		name, version, _ := strings.Cut(entry, "=")
		status, _ := process.Output(ctx, "dpkg-query", "--show", "--showformat=${db:Status-Status}=${Version}", name)
		if state, installed, _ := strings.Cut(string(status), "="); state != "installed" || (version != "" && version != installed) {
			missing = append(missing, entry)
		}
	}
	if missing == nil {
		return nil
	}
	install := []string{"install", "--yes", "--no-install-recommends", "--allow-downgrades", "--option=Dpkg::Options::=--force-confold"}
	for _, args := range [][]string{{"update"}, append(install, missing...)} {
		command := exec.CommandContext(ctx, "apt-get", append([]string{"--quiet", "--option=DPkg::Lock::Timeout=300"}, args...)...)
		command.Env = append(environment(r), "DEBIAN_FRONTEND=noninteractive")
		if _, err := process.Run(command); err != nil {
			return fmt.Errorf("cannot install %s: %w", strings.Join(missing, ", "), err)
		}
	}
	return nil
}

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
