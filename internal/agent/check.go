package agent

import (
	"context"
	"errors"
	"time"

	"slipway/internal/agent/workload"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// Check waits for the work of this boot, and then judges the node. It returns
// the boot's warnings.
func (a *Agent) Check(ctx context.Context) ([]string, error) {
	var boot protocol.Report
	if err := retry.For(ctx, 15*time.Minute, 100*time.Millisecond, func(context.Context) error {
		_, _ = readJSON(bootReportPath, &boot)
		if !boot.Phase.IsFinal() {
			return errors.New("its boot has not finished")
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if boot.Phase != protocol.Done {
		return nil, errors.New(boot.Message)
	}
	return boot.Warnings, a.engine.Check(ctx)
}

// Inspect tries the node's services, and what workloads need of it.
func (a *Agent) Inspect(ctx context.Context, skip []string, quick bool) ([]protocol.Result, error) {
	return a.engine.Inspect(ctx, skip, quick)
}

// Recheck says what has gone wrong since the node kept its last change.
func (a *Agent) Recheck(ctx context.Context) error { return a.engine.Recheck(ctx) }

// PauseImage names an image that the node has, and that runs anywhere.
func (a *Agent) PauseImage(ctx context.Context) (string, error) {
	ledger, err := a.engine.Ledger()
	if err != nil {
		return "", err
	}
	return a.machine.Runtime.PauseImage(ctx, ledger.Current.Images)
}

// Answer listens in one of the node's pods, and calls that pod's Service.
func (a *Agent) Answer(ctx context.Context, backend protocol.Backend) error {
	node, err := a.health.Workloads()
	if err != nil {
		return err
	}
	return node.Answer(ctx, backend)
}

func sweepChecks(ctx context.Context) {
	for ok := true; ok; ok = retry.Sleep(ctx, 10*time.Second) {
		workload.Sweep()
	}
}
