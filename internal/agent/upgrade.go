package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/process"
)

// rescuePath links to the last agent that is known to work. systemd runs it
// before each start of the service.
const rescuePath = paths.StoreDir + "/rescue"

// errUpgraded ends the service, so that systemd starts the binary now linked.
var errUpgraded = errors.New("the agent was exchanged")

// pendingUpgrade exists until a new agent has carried out its first order.
type pendingUpgrade struct {
	Order protocol.Order `json:"order"`
	From  string         `json:"from"`
	// StartedIn is the boot in which the new agent last got its chance.
	StartedIn string `json:"startedIn,omitempty"`
}

func installedAgent() string {
	target, _ := os.Readlink(paths.AgentPath)
	return filepath.Base(filepath.Dir(target))
}

func isInstalledAgent() bool {
	self, _ := os.Executable() // If it is not known, it matches no path.
	installed, _ := filepath.EvalSymlinks(paths.AgentPath)
	return self != "" && self == installed
}

func linkAgent(digest string) error {
	return atomicfile.Symlink(paths.AgentPath, paths.AgentBinaryPath(digest))
}

// undoUpgrade links the old agent again. Until that works the upgrade stays pending, so it is tried again.
func undoUpgrade(root, digest string) error {
	if err := atomicfile.Symlink(filepath.Join(root, paths.AgentPath), paths.AgentBinaryPath(digest)); err != nil {
		return fmt.Errorf("cannot go back to the old agent: %w", err)
	}
	return atomicfile.Remove(filepath.Join(root, upgradePath))
}

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// verifyAgent lets an order name only a program that root has put into the store.
func verifyAgent(root, digest string) error {
	if !sha256Pattern.MatchString(digest) {
		return fmt.Errorf("the order names the agent %.80q, which is no SHA-256 digest", digest)
	}
	found, err := digestOf(filepath.Join(root, paths.AgentBinaryPath(digest)))
	if err != nil {
		return fmt.Errorf("the node does not have the agent that the order names: %w", err)
	}
	if found != digest {
		return fmt.Errorf("%s is damaged; remove it and apply again", paths.AgentBinaryPath(digest))
	}
	return nil
}

// upgrade leaves the order to the agent that it names.
func (a *Agent) upgrade(ctx context.Context, delivery *protocol.Delivery) error {
	order := delivery.Order
	if err := verifyAgent("/", order.Agent); err != nil {
		return a.engine.Refuse(ctx, order, err)
	}
	if _, err := process.Output(ctx, paths.AgentBinaryPath(order.Agent), "version"); err != nil {
		return a.engine.Refuse(ctx, order, fmt.Errorf("the new agent does not run on this node: %w", err))
	}
	a.progress(order.Sequence, "upgrading the agent")
	for _, step := range []func() error{
		func() error { return putInInbox(delivery) },
		func() error { return atomicfile.Symlink(rescuePath, paths.AgentBinaryPath(installedAgent())) },
		func() error { return writeJSON(upgradePath, pendingUpgrade{Order: order, From: installedAgent()}) },
		func() error { return linkAgent(order.Agent) },
	} {
		if err := step(); err != nil {
			return a.engine.Refuse(ctx, order, err)
		}
	}
	return errUpgraded
}

// finishUpgrade keeps the new agent if its order went well, and else gives way to the old.
func (a *Agent) finishUpgrade() error {
	var pending pendingUpgrade
	if found, err := readJSON(upgradePath, &pending); err != nil || !found {
		return err
	}
	ledger, err := a.engine.Ledger()
	if err != nil || ledger.Report.Sequence < pending.Order.Sequence {
		return err
	}
	if ledger.Report.Phase != protocol.Done {
		return cmp.Or(undoUpgrade("/", pending.From), errUpgraded)
	}
	stored, _ := filepath.Glob(paths.AgentBinaryPath("*"))
	for _, binary := range stored {
		if dir := filepath.Dir(binary); filepath.Base(dir) != pending.From && filepath.Base(dir) != installedAgent() {
			_ = os.RemoveAll(dir)
		}
	}
	return atomicfile.Remove(upgradePath)
}

// Rescue runs before each start of the service. It takes back an agent that
// died on its first order, and the files of an interrupted change.
func (a *Agent) Rescue(ctx context.Context) error {
	var pending pendingUpgrade
	found, err := readJSON(upgradePath, &pending)
	switch {
	case err != nil || !found:
	case pending.StartedIn != a.machine.BootID():
		pending.StartedIn = a.machine.BootID()
		err = writeJSON(upgradePath, pending)
	default:
		err = errors.Join(undoUpgrade("/", pending.From), a.refuseUnbegun(ctx, pending.Order))
	}
	return errors.Join(err, a.engine.RestoreFiles())
}

// refuseUnbegun answers an order, unless its journal or its report will.
func (a *Agent) refuseUnbegun(ctx context.Context, order protocol.Order) error {
	if begun, err := a.engine.HasBegun(order); err != nil || begun {
		return err
	}
	return a.engine.Refuse(ctx, order, errors.New("the new agent stopped before it had done its work; see slipway logs"))
}
