package agent

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// Observe says how the node is, with no secret in it.
func (a *Agent) Observe(ctx context.Context) (revision.Observation, error) {
	o := revision.Observation{Identity: a.machine.Identity, Agent: installedAgent(), BootID: a.machine.BootID(), Store: stored(), LastBackup: a.lastBackup(),
		Checks: true}
	ledger, err := a.engine.Ledger()
	if err != nil {
		return o, err
	}
	o.Revision = ledger.Current.Redacted()
	if ledger.Current.Backup.Every != 0 {
		o.BackupCopyError = lastBackupCopy.read().Error
	}
	o.KubeletExpiry, o.Expiry = a.machine.Expiry(ledger.Current)
	o.Enrolled, _ = readJSON(enrolledPath, &struct{}{})
	_, _ = readJSON(bootReportPath, &o.Boot)
	if o.Report, err = a.report(); err != nil {
		return o, err
	}
	o.Facts, err = a.engine.Facts(ctx, ledger)
	return o, err
}

func stored() []string {
	var paths []string
	_ = filepath.WalkDir(revision.StoreDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// report returns the answer to the latest order that the node knows of.
func (a *Agent) report() (revision.Report, error) {
	ledger, err := a.engine.Ledger()
	if err != nil {
		return revision.Report{}, err
	}
	var progress revision.Report
	_, _ = readJSON(progressPath, &progress)
	if progress.Sequence > ledger.Report.Sequence {
		return progress, nil
	}
	if inbox, _ := readInbox(ledger.Report.Sequence); inbox.Order.Sequence > ledger.Report.Sequence {
		return revision.Report{Sequence: inbox.Order.Sequence, Phase: revision.Working, Message: revision.NotPickedUp}, nil
	}
	return ledger.Report, nil
}

// Follow tells each new report, until an order has its final one.
func (a *Agent) Follow(ctx context.Context, sequence int64, tell func(revision.Report) error) error {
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
