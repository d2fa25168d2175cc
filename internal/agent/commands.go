package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"slipway/internal/agent/host"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// Observe says how the node is, with no secret in it.
func (a *Agent) Observe(ctx context.Context) (protocol.Observation, error) {
	o := protocol.Observation{Identity: a.machine.Identity, Agent: installedAgent(), BootID: a.machine.BootID(), Store: storeFiles(),
		Checks: true, OrderKey: orderKey(), Rotates: true, KubeletIssuer: host.KubeletIssuer(), ControlPlane: host.ControlPlane()}
	ledger, err := a.engine.Ledger()
	if err != nil {
		return o, err
	}
	o.Revision = ledger.Current.Redacted()
	o.Overrides = overrides(os.DirFS("/"), ledger.Current)
	if ledger.Current.IsControlPlane() {
		o.Etcd = etcdStore()
		a.schedule().Observe(ledger.Current, &o)
	}
	if key := readReportKey(); key != nil {
		o.ReportKey = key.Public()
	}
	_, _ = readJSON(acknowledgedPath, &o.Acknowledged)
	o.KubeletExpiry, o.Expiry = a.machine.Expiry(ledger.Current)
	o.Enrolled, _ = readJSON(enrolledPath, &struct{}{})
	_, _ = readJSON(bootReportPath, &o.Boot)
	if o.Report, err = a.report(); err != nil {
		return o, err
	}
	if o.Facts, err = a.engine.Facts(ctx, ledger); err != nil {
		return o, err
	}
	o.FailedUnits, err = a.failedUnits(ctx, ledger.Current)
	return o, err
}

func (a *Agent) failedUnits(ctx context.Context, r *revision.Revision) (failed []string, err error) {
	for _, declared := range r.Units {
		unit, err := a.health.Systemd.Inspect(ctx, declared.Name)
		if err != nil {
			return nil, err
		}
		if unit.Crashed && declared.State != revision.Off {
			failed = append(failed, declared.Name)
		}
	}
	return failed, nil
}

func storeFiles() []string {
	var files []string
	_ = filepath.WalkDir(paths.StoreDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, path)
		}
		return nil
	})
	return files
}

// report returns the answer to the latest order that the node knows of.
func (a *Agent) report() (protocol.Report, error) {
	ledger, err := a.engine.Ledger()
	if err != nil {
		return protocol.Report{}, err
	}
	var progress protocol.Report
	_, _ = readJSON(progressPath, &progress)
	if progress.Sequence > ledger.Report.Sequence {
		return progress, nil
	}
	if inbox, _ := readInbox(ledger.Report.Sequence); inbox.Order.Sequence > ledger.Report.Sequence {
		return protocol.Report{Sequence: inbox.Order.Sequence, Phase: protocol.Working, Message: protocol.NotPickedUp}, nil
	}
	return ledger.Report, nil
}

// Follow tells each new report, until an order has its final one.
func (a *Agent) Follow(ctx context.Context, sequence int64, tell func(protocol.Report) error) error {
	const longestOutage = 30 * time.Second
	var told string
	for lastSeen := time.Now(); ; {
		if isServing(ctx) {
			lastSeen = time.Now()
		} else if time.Since(lastSeen) > longestOutage {
			return errors.New("the agent's service does not stay up; see slipway logs")
		}
		report, err := a.report()
		if err != nil {
			return err
		}
		if digest := revision.Hash(report); digest != told {
			told = digest
			if err := tell(report); err != nil || (report.Sequence >= sequence && report.Phase.IsFinal()) {
				return err
			}
		}
		if !retry.Sleep(ctx, 100*time.Millisecond) {
			return ctx.Err()
		}
	}
}
