package agent

import (
	"context"
	"errors"
	"os"
	"path"
	"time"

	"slipway/internal/aws/awsname"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

// Settle is what an instance's user data runs. It hands over to a unit, since the
// first boot waits for cloud-init to end, and must go on after a failure or a reboot.
func Settle(ctx context.Context, region, address, pool string) error {
	folder, err := awsname.ParseFolder(address, region)
	if err != nil {
		return err
	}
	config := &bootConfig{Format: revision.Format, Folder: folder, Pool: pool}
	if err := errors.Join(os.MkdirAll(paths.DataDir, 0o700), writeJSON(bootConfigPath, config)); err != nil {
		return err
	}
	self, err := moveIntoStore()
	if err != nil {
		return err
	}
	var boot protocol.Boot
	if err := retry.For(ctx, 15*time.Minute, 2*time.Second, func(ctx context.Context) error {
		store, _, err := config.open(ctx)
		if err == nil {
			boot, err = store.Boot(ctx, pool)
		}
		return err
	}); err != nil {
		return err
	}
	// nodeadm starts kubelet as soon as cloud-init has ended.
	if gate := revision.Gate(); boot.Hosted {
		if err := writeFile(gate.Path, gate.Content, os.FileMode(gate.Mode)); err != nil {
			return err
		}
	}
	if err := writeFile(path.Join(paths.SystemUnitDir, systemd.FirstBootUnit), systemd.Format(
		systemd.Section("Unit", "Description", "Slipway's first boot", "After", "network.target", "StartLimitIntervalSec", "0"),
		systemd.Section("Service", "ExecStart", self+" agent first-boot", "Restart", "on-failure", "RestartSec", "30"),
		systemd.Section("Install", "WantedBy", "multi-user.target")), 0o644); err != nil {
		return err
	}
	_, err = process.Output(ctx, "systemctl", "enable", "--now", "--no-block", systemd.FirstBootUnit)
	return err
}

// moveIntoStore puts the running program where the store keeps an agent.
func moveIntoStore() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	digest, err := digestOf(self)
	if err != nil {
		return "", err
	}
	program, err := os.Open(self)
	if err != nil {
		return "", err
	}
	defer program.Close()
	target := paths.AgentBinaryPath(digest)
	return target, errors.Join(program.Sync(), os.MkdirAll(path.Dir(target), 0o755), os.Rename(self, target))
}
