package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"slipway/internal/agent/records"
	"slipway/internal/migrate"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

// Upgrade is an exchange of the agent. It is pending until the new agent has carried out its first order.
type Upgrade struct {
	Order protocol.Order `json:"order"`
	// From is the digest of the old agent.
	From string `json:"from"`
	// StartedIn is the boot in which the new agent last got its chance.
	StartedIn string `json:"startedIn,omitempty"`
}

// PendingUpgrade returns the record of the upgrade that is under way.
func (s Store) PendingUpgrade() records.File[Upgrade] {
	return records.File[Upgrade](s.Root.Path(paths.DataDir + "/upgrade.json"))
}

// BeginUpgrade installs the agent that an order names, and keeps the present one to go back to.
func (s Store) BeginUpgrade(order protocol.Order) error {
	old := s.InstalledAgent()
	if err := s.link(paths.RescuePath, old); err != nil {
		return err
	}
	if err := s.PendingUpgrade().Write(Upgrade{Order: order, From: old}); err != nil {
		return err
	}
	return s.link(paths.AgentPath, order.Agent)
}

// UndoUpgrade installs the old agent again. Until that works the upgrade stays pending, so it is tried again.
func (s Store) UndoUpgrade(upgrade Upgrade) error {
	if err := s.link(paths.AgentPath, upgrade.From); err != nil {
		return fmt.Errorf("cannot go back to the old agent: %w", err)
	}
	return s.PendingUpgrade().Remove()
}

// KeepUpgrade ends an upgrade, and removes all agents but the new and the old one.
func (s Store) KeepUpgrade(upgrade Upgrade) error {
	agents, _ := filepath.Glob(s.Root.Path(paths.AgentBinaryPath("*"))) // The pattern is valid.
	for _, path := range agents {
		if digest := digestIn(path); digest != upgrade.From && digest != s.InstalledAgent() {
			_ = os.RemoveAll(filepath.Dir(path)) // The next upgrade tries again.
		}
	}
	if err := s.PendingUpgrade().Remove(); err != nil {
		return err
	}
	return errors.Join(s.link(paths.RescuePath, s.InstalledAgent()), migrate.Node(string(s.Root)))
}
