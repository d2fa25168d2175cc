// Package engine moves a node from one Revision to the next, and back if that
// breaks it. It writes down what it will change before it does, so a crash at
// any point leaves enough to go back with.
package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// Engine works on one node. Only one of its methods may change the node at a time.
type Engine struct {
	Disk     Disk
	Services Services
	Host     Host
	Judge    Judge
	// Progress is told what the engine is doing.
	Progress func(sequence int64, message string)
}

// Services is systemd.
type Services interface {
	Status(ctx context.Context, unit string) (UnitStatus, error)
	Reload(ctx context.Context) error
	SetEnabled(ctx context.Context, unit string, enabled bool) error
	// Run carries a verb out and waits for its result.
	Run(ctx context.Context, verb Verb, unit string) error
}

// Verb is something that systemd does to a unit.
type Verb string

// TryRestart leaves a unit that does not run alone.
const (
	Start      Verb = "start"
	Stop       Verb = "stop"
	Restart    Verb = "restart"
	TryRestart Verb = "try-restart"
)

// UnitStatus is how a unit is now. One with no [Install] is neither Enabled
// nor Disabled. Well means running, or finished as it should.
type UnitStatus struct {
	Enabled  bool `json:"enabled,omitempty"`
	Disabled bool `json:"disabled,omitempty"`
	Active   bool `json:"active,omitempty"`
	Well     bool `json:"well,omitempty"`
}

// Host is all of the machine that is neither files nor units.
type Host interface {
	// Complete adds what only the node can: remote content, and manifests.
	// It comes before the journal, so it changes nothing on a node that has joined.
	Complete(ctx context.Context, r *revision.Revision) error
	Sysctl(key string) (string, error)
	SetSysctl(key, value string) error
	Install(ctx context.Context, r *revision.Revision, packages []string) error
	// Prepare gets the images, certificates and data that the Revision's pods need.
	Prepare(ctx context.Context, r *revision.Revision) error
	RunHook(ctx context.Context, r *revision.Revision, hook revision.Hook) error
	// StopComponent ends the containers of a component that began before a time.
	StopComponent(ctx context.Context, name string, before time.Time) error
	// ReplacePods calls write, which changes their manifests, once the components' old pods are gone.
	ReplacePods(ctx context.Context, names []string, before time.Time, write func() error) error
	// SeedEtcd gives a new control-plane node's member its data, before kubelet starts it.
	SeedEtcd(ctx context.Context, r *revision.Revision) error
	// Join makes a new node a full member, once its kubelet runs.
	Join(ctx context.Context, r *revision.Revision) error
	// EtcdIsAt reports whether etcd's members have agreed on a minor, such as 3.6.
	EtcdIsAt(ctx context.Context, minor string) bool
	// SaveNetwork returns the kernel's firewall and routes, or nil. RestoreNetwork
	// brings them back if they have changed and isNeeded then says so.
	SaveNetwork(ctx context.Context) json.RawMessage
	RestoreNetwork(ctx context.Context, saved json.RawMessage, isNeeded func() bool) error
	BootID() string
	Reboot(ctx context.Context) error
}

// ErrRebooting says that the work goes on in the next boot.
var ErrRebooting = errors.New("the node is rebooting")

// Apply takes the node to a Revision. What came of it is in the ledger's
// report. An error means that the work is unfinished, and Resume must follow.
func (e *Engine) Apply(ctx context.Context, order protocol.Order, wanted *revision.Revision) error {
	ledger, err := e.Ledger()
	if err != nil {
		return err
	}
	j, change, err := e.begin(ctx, ledger, order, wanted)
	if err != nil {
		return e.Refuse(ctx, order, err)
	}
	if err := e.save(journalPath, j); err != nil {
		return e.Refuse(ctx, order, fmt.Errorf("cannot write the journal: %w", err))
	}
	err = e.forward(ctx, ledger, j, change)
	if err == nil && change.Reboot {
		j.AwaitsBootAfter = e.Host.BootID()
		if err = e.save(journalPath, j); err == nil {
			return e.rebootForChange(ctx, ledger, j)
		}
	}
	return e.conclude(ctx, ledger, j, err)
}

// Refuse answers an order for which nothing was changed.
func (e *Engine) Refuse(ctx context.Context, order protocol.Order, cause error) error {
	ledger, err := e.Ledger()
	if err = errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	phase := protocol.Reverted
	if !ledger.Joined {
		phase = protocol.Failed
	}
	_, declined := errors.AsType[declinedError](cause)
	return e.close(ledger, protocol.Report{Sequence: order.Sequence, Phase: phase, Message: ledger.mask(cause.Error()), Declined: declined})
}

// Resume finishes what a crash or a reboot interrupted, if anything.
func (e *Engine) Resume(ctx context.Context) error {
	ledger, j, err := e.openJournal()
	switch {
	case err != nil || j == nil:
		return err
	case j.Cause == "" && j.AwaitsBootAfter == e.Host.BootID():
		return e.rebootForChange(ctx, ledger, j)
	case j.Cause == "" && j.AwaitsBootAfter != "":
		return e.conclude(ctx, ledger, j, e.proveBoot(ctx, j))
	default:
		// Whatever systemd or kubelet started meanwhile may have read the new
		// files. On a new node none counts as restarted, so the next order restarts all.
		j.Disturbed = nil
		if ledger.Joined {
			j.Disturbed = j.Readers
		}
		return e.conclude(ctx, ledger, j, errors.New("the change was interrupted by a crash or a power cut"))
	}
}

// rebootForChange reverts a change under which the node cannot reboot.
func (e *Engine) rebootForChange(ctx context.Context, ledger *Ledger, j *journal) error {
	e.Progress(j.Sequence, "rebooting")
	if err := e.Host.Reboot(ctx); err != nil {
		return e.conclude(ctx, ledger, j, fmt.Errorf("the node cannot reboot: %w", err))
	}
	return ErrRebooting
}

func (e *Engine) reboot(ctx context.Context, j *journal) error {
	e.Progress(j.Sequence, "rebooting")
	return errors.Join(ErrRebooting, e.Host.Reboot(ctx))
}

func (e *Engine) conclude(ctx context.Context, ledger *Ledger, j *journal, failure error) error {
	report := protocol.Report{Sequence: j.Sequence, Phase: protocol.Done}
	mask := revision.NewMask(ledger.Current, j.Next)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case failure == nil:
		for _, warning := range j.Warnings {
			report.Warnings = append(report.Warnings, mask.Replace(warning))
		}
		report.Excused, report.Untried, report.Undone = j.Verdict.Excused, j.Untried, j.Undoes
		ledger.Passed = &Trial{Since: time.Now(), Disturbed: j.Disturbed, Excused: report.Excused, Skip: j.Skip, Pods: j.Pods}
		ledger.adopt(j, true)
	case !ledger.Joined:
		// There is nothing to go back to, and what is there helps to find the fault.
		report.Phase, report.Message = protocol.Failed, mask.Replace(failure.Error())
		ledger.adopt(j, false)
	case j.Cause == "" && j.Next.EtcdMinor() != ledger.Current.EtcdMinor() && e.Host.EtcdIsAt(ctx, j.Next.EtcdMinor()):
		report.Phase, report.Message = protocol.Failed, mask.Replace(failure.Error())+"\nthe change stays, as the old etcd would no longer start"
		ledger.adopt(j, true)
	default:
		if j.Cause == "" {
			j.Cause = mask.Replace(failure.Error())
		}
		return e.revert(ctx, ledger, j)
	}
	if err := e.close(ledger, report); err != nil {
		return err
	}
	e.tidy(ledger)
	return nil
}
