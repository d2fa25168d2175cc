package agent

import (
	"context"
	"os"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// Observe says how the node is, with no secret in it.
func (n *Node) Observe(ctx context.Context) (protocol.Observation, error) {
	o := protocol.Observation{
		Identity:      n.Identity,
		Agent:         n.Store.InstalledAgent(),
		Store:         n.Store.Files(),
		BootID:        n.Machine.BootID(),
		Boot:          n.Root.BootReport().Value(),
		Enrolled:      n.Root.IsEnrolled(),
		Acknowledged:  n.Root.Acknowledged().Value(),
		OrderKey:      n.Root.OrderKey().Value(),
		ControlPlane:  n.Root.ControlPlane(),
		KubeletIssuer: n.Machine.KubeletIssuer(),
	}
	ledger, err := n.Engine.Ledger()
	if err != nil {
		return o, err
	}
	o.Revision = ledger.Current.Redacted()
	o.Overrides = overrides(os.DirFS(string(n.Root)), ledger.Current)
	if ledger.Current.IsControlPlane() {
		o.Etcd = n.Root.Etcd().Value()
		n.Backups().Observe(ledger.Current, &o)
	}
	if key := n.Root.ReportKey().Value(); key != nil {
		o.ReportKey = key.Public()
	}
	o.KubeletExpiry, o.Expiry = n.Machine.Expiry(ledger.Current)
	if o.Report, err = n.Report(); err != nil {
		return o, err
	}
	if o.Facts, err = n.Engine.Facts(ctx, ledger); err != nil {
		return o, err
	}
	o.FailedUnits, err = n.failedUnits(ctx, ledger.Current)
	return o, err
}

func (n *Node) failedUnits(ctx context.Context, r *revision.Revision) (failed []string, err error) {
	for _, declared := range r.Units {
		unit, err := n.Health.Systemd.Inspect(ctx, declared.Name)
		if err != nil {
			return nil, err
		}
		if unit.Crashed && declared.State != revision.Off {
			failed = append(failed, declared.Name)
		}
	}
	return failed, nil
}
