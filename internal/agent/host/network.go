package host

import (
	"context"
	"encoding/json"
	"errors"
	"log"

	"slipway/internal/agent/network"
	"slipway/internal/node/protocol"
	"slipway/internal/node/versions"
)

// SaveNetwork implements engine.Host.
func (m *Machine) SaveNetwork(ctx context.Context) json.RawMessage {
	snapshot, err := network.Take(ctx, m.Identity.Address, nil)
	if err != nil {
		log.Printf("a revert will not restore the network: %v", err) // The change may be what mends it.
		return nil
	}
	saved, _ := json.Marshal(snapshot) // Plain data.
	return saved
}

// RestoreNetwork implements engine.Host.
func (m *Machine) RestoreNetwork(ctx context.Context, saved json.RawMessage, isNeeded func() bool) error {
	defer m.NetworkRestored.Send()
	var old network.Snapshot
	if err := json.Unmarshal(saved, &old); err != nil {
		return err
	}
	now, err := network.Take(ctx, m.Identity.Address, &old)
	if err != nil {
		return err
	}
	current, _ := json.Marshal(now) // Plain data.
	if string(current) == string(saved) || !isNeeded() {
		return nil
	}
	log.Print("restoring the firewall and the routes")
	restartProxy, err := old.Restore(ctx, now)
	if restartProxy {
		err = errors.Join(err, m.Runtime.StopContainers(ctx, versions.KubeProxy), m.Runtime.StopContainers(ctx, protocol.PolicyDaemonSet))
	}
	return err
}
