package agent

import (
	"context"
	"errors"
	"time"

	"slipway/internal/retry"
	"slipway/internal/revision"
)

// Check waits for the work of this boot, and then judges the node. It returns
// the boot's warnings.
func (a *Agent) Check(ctx context.Context) ([]string, error) {
	var boot revision.Report
	if err := retry.For(ctx, 15*time.Minute, 100*time.Millisecond, func(context.Context) error {
		if _, _ = readJSON(bootReportPath, &boot); !boot.Phase.IsFinal() {
			return errors.New("its boot has not finished")
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if boot.Phase != revision.Done {
		return nil, errors.New(boot.Message)
	}
	return boot.Warnings, a.engine.Check(ctx)
}
