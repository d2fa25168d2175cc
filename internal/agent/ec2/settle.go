package ec2

import (
	"context"
	"errors"
	"os"
	"path"
	"time"

	"slipway/internal/agent/records"
	"slipway/internal/agent/store"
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
func Settle(ctx context.Context, root records.Root, region, address, pool string) error {
	folder, err := awsname.ParseFolder(address, region)
	if err != nil {
		return err
	}
	i := &Instance{root, bootConfig{Format: revision.Format, Folder: folder, Pool: pool}}
	if err := errors.Join(os.MkdirAll(root.Path(paths.DataDir), 0o700), bootConfigFile(root).Write(i.config)); err != nil {
		return err
	}
	self, err := store.Store{Root: root}.AddSelf()
	if err != nil {
		return err
	}
	var boot protocol.Boot
	if err := retry.For(ctx, 15*time.Minute, 2*time.Second, func(ctx context.Context) error {
		bootStore, _, err := i.connect(ctx)
		if err == nil {
			boot, err = bootStore.Boot(ctx, pool)
		}
		return err
	}); err != nil {
		return err
	}
	// nodeadm starts kubelet as soon as cloud-init has ended.
	if gate := revision.Gate(); boot.Hosted {
		if err := root.WriteFile(gate.Path, gate.Content, os.FileMode(gate.Mode)); err != nil {
			return err
		}
	}
	if err := root.WriteFile(path.Join(paths.SystemUnitDir, systemd.FirstBootUnit), systemd.Format(
		systemd.Section("Unit", "Description", "Slipway's first boot", "After", "network.target", "StartLimitIntervalSec", "0"),
		systemd.Section("Service", "ExecStart", self+" first-boot", "Restart", "on-failure", "RestartSec", "30"),
		systemd.Section("Install", "WantedBy", "multi-user.target")), 0o644); err != nil {
		return err
	}
	_, err = process.Output(ctx, "systemctl", "enable", "--now", "--no-block", systemd.FirstBootUnit)
	return err
}
