package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"slipway/internal/agent/apt"
	"slipway/internal/agent/host"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

const (
	// rebootMark is where Debian's and Ubuntu's packages ask for a reboot. A boot removes it.
	rebootMark    = "/run/reboot-required"
	updateLogPath = paths.DataDir + "/update.log"
)

func awaitsReboot() bool {
	_, err := os.Stat(rebootMark)
	return err == nil
}

// withApt masks the errors of work, as they may quote a source's or a proxy's login.
func (a *Agent) withApt(work func(apt.Apt, *strings.Replacer) error) error {
	ledger, err := a.engine.Ledger()
	if err != nil {
		return err
	}
	mask := revision.NewMask(ledger.Current)
	if err := work(host.Apt(ledger.Current), mask); err != nil {
		return errors.New(mask.Replace(err.Error()))
	}
	return nil
}

// Updates refreshes the package lists, and says what Update would do.
func (a *Agent) Updates(ctx context.Context) (updates protocol.Updates, err error) {
	err = a.withApt(func(packages apt.Apt, mask *strings.Replacer) (err error) {
		if err := packages.Refresh(ctx); err != nil {
			updates.Stale = mask.Replace(err.Error())
		}
		updates.Packages, err = packages.Upgradable(ctx)
		return err
	})
	updates.Reboot = awaitsReboot() || apt.NeedsReboot(updates.Packages)
	return updates, err
}

// Update upgrades the node's packages, unless that takes others than the allowed. It reports whether a reboot must follow.
func (a *Agent) Update(ctx context.Context, allowed []protocol.Package) (reboot bool, err error) {
	err = a.withApt(func(packages apt.Apt, _ *strings.Replacer) error {
		due, err := packages.Upgradable(ctx)
		if err != nil {
			return err
		}
		for _, p := range due {
			if !slices.ContainsFunc(allowed, func(planned protocol.Package) bool { return planned.Name == p.Name && planned.To == p.To }) {
				return fmt.Errorf("the update would now install %s %s, which the plan did not name; nothing was installed; run the command again", p.Name, p.To)
			}
		}
		// The mark comes first, so that a run which follows an interrupted one finds it.
		if apt.NeedsReboot(due) {
			if err := os.WriteFile(rebootMark, nil, 0o644); err != nil {
				return err
			}
		}
		return packages.Upgrade(ctx, updateLogPath)
	})
	return awaitsReboot(), err
}
