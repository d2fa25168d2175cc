package health

import (
	"context"
	"slices"
	"time"

	"slipway/internal/agent/engine"
	"slipway/internal/kube/smoke"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// Survey implements engine.Judge.
func (j Judge) Survey(ctx context.Context, r *revision.Revision, skip []string, quick bool) engine.Survey {
	var survey engine.Survey
	// Before any new pod starts, as in a trial.
	if !slices.Contains(skip, protocol.CheckRunningPods) {
		census := workloadProbe(protocol.CheckRunningPods, "", networkTimeout, networkQuick, func(ctx context.Context) error {
			pods, err := j.Census(ctx, r)
			if survey.Pods == nil || err == nil {
				survey.Pods = pods
			}
			return err
		})
		survey.Results = []protocol.Result{resultOf(census.Name, j.look(ctx, census, quick))}
	}
	probes := j.probes(r, engine.Trial{Final: true, Skip: skip})
	defer closeAll(ctx, probes)
	type attempt struct {
		done chan struct{}
		err  error
	}
	attempts := map[string]*attempt{}
	for _, probe := range probes {
		own, needed := &attempt{done: make(chan struct{})}, attempts[probe.Needs]
		earlier := attempts[probe.After]
		attempts[probe.Name] = own
		go func() {
			defer close(own.done)
			if earlier != nil {
				<-earlier.done
			}
			if needed != nil {
				<-needed.done
			}
			if needed != nil && needed.err != nil {
				own.err = smoke.Untried{Why: "it needs " + probe.Needs}
			} else {
				own.err = j.look(ctx, probe, quick)
			}
		}()
	}
	for _, probe := range probes {
		<-attempts[probe.Name].done
		survey.Results = append(survey.Results, resultOf(probe.Name, attempts[probe.Name].err))
	}
	return survey
}

// look tries a probe once, or for a while if it has to start something.
func (j Judge) look(ctx context.Context, probe Probe, quick bool) error {
	if probe.QuickTimeout == 0 {
		ctx, cancel := context.WithTimeout(ctx, min(probe.Timeout, 2*tryTimeout))
		defer cancel()
		_, err := probe.Try(ctx, time.Time{})
		return err
	}
	limit := probe.Timeout
	if quick {
		limit = probe.QuickTimeout
	}
	return retry.For(ctx, limit, j.Interval, func(ctx context.Context) error {
		_, err := probe.Try(ctx, time.Time{})
		if smoke.IsUntried(err) {
			return retry.Final(err)
		}
		return err
	})
}

func resultOf(name string, err error) protocol.Result {
	switch {
	case err == nil:
		return protocol.Result{Check: name, Outcome: protocol.Passed}
	case smoke.IsUntried(err):
		return protocol.Result{Check: name, Outcome: protocol.Skipped, Message: err.Error()}
	default:
		return protocol.Result{Check: name, Outcome: protocol.Faulty, Message: err.Error()}
	}
}
