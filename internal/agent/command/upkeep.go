package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/agent/apt"
	"slipway/internal/agent/diagnose"
	"slipway/internal/agent/host"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

func (c commands) addUpkeep() {
	var bootID string
	rebootCommand := c.do(protocol.CommandReboot, func(ctx context.Context, n *agent.Node) error { return reboot(ctx, n, bootID) })
	rebootCommand.Flags().StringVar(&bootID, "boot", "", "")
	c.do(protocol.CommandUpdates, func(ctx context.Context, n *agent.Node) error { return answer(listUpdates(ctx, n)) })
	c.add(protocol.CommandUpdate, cobra.NoArgs, givenOnNode(c, func(ctx context.Context, n *agent.Node, allowed []protocol.Package) error {
		return answer(update(ctx, n, allowed))
	}))
	c.do(protocol.CommandDiagnose, func(ctx context.Context, n *agent.Node) error { return answer(diagnose.Files(ctx, n)) })
}

const (
	// rebootMark is where Debian's and Ubuntu's packages ask for a reboot. A boot removes it.
	rebootMark    = "/run/reboot-required"
	updateLogPath = paths.DataDir + "/update.log"
)

// withApt masks the errors of work, as they may quote a source's or a proxy's login.
func withApt(n *agent.Node, work func(apt.Apt, *strings.Replacer) error) error {
	current, err := n.Current()
	if err != nil {
		return err
	}
	mask := revision.NewMask(current)
	if err := work(host.Apt(current), mask); err != nil {
		return errors.New(mask.Replace(err.Error()))
	}
	return nil
}

// listUpdates refreshes the package lists, and says what update would do.
func listUpdates(ctx context.Context, n *agent.Node) (updates protocol.Updates, err error) {
	err = withApt(n, func(packages apt.Apt, mask *strings.Replacer) (err error) {
		if err := packages.Refresh(ctx); err != nil {
			updates.Stale = mask.Replace(err.Error())
		}
		updates.Packages, err = packages.Upgradable(ctx)
		return err
	})
	updates.Reboot = n.Root.Has(rebootMark) || apt.NeedsReboot(updates.Packages)
	return updates, err
}

// update upgrades the node's packages, unless that takes others than the allowed. It reports whether a reboot must follow.
func update(ctx context.Context, n *agent.Node, allowed []protocol.Package) (needsReboot bool, err error) {
	err = withApt(n, func(packages apt.Apt, _ *strings.Replacer) error {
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
			if err := os.WriteFile(n.Root.Path(rebootMark), nil, 0o644); err != nil {
				return err
			}
		}
		return packages.Upgrade(ctx, n.Root.Path(updateLogPath))
	})
	return n.Root.Has(rebootMark), err
}

// reboot lets the API server finish its requests, and reboots.
func reboot(ctx context.Context, n *agent.Node, bootID string) error {
	// The command may have waited for the machine while that was rebooting.
	if bootID != "" && bootID != n.Machine.BootID() {
		return nil
	}
	_ = stepDown(ctx, n) // The reboot ends it in any case.
	return n.Machine.Reboot(ctx)
}
