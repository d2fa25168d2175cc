package host

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/dbus"

	"slipway/internal/agent/engine"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/process"
)

// Systemd is the node's service manager. It uses systemd's private socket, so
// it works on hosts without D-Bus too.
type Systemd struct {
	mu   sync.Mutex
	conn *dbus.Conn
}

const jobTimeout = 5 * time.Minute

func (s *Systemd) connect(ctx context.Context) (*dbus.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil || !s.conn.Connected() {
		conn, err := dbus.NewSystemdConnectionContext(context.WithoutCancel(ctx))
		if err != nil {
			return nil, fmt.Errorf("systemd does not answer: %w", err)
		}
		s.conn = conn
	}
	return s.conn, nil
}

// Unit is a unit's status, with what tells one of its runs from the next.
type Unit struct {
	engine.UnitStatus
	Invocation string
	// Crashed is set for one that failed, whether or not it will be restarted.
	Crashed, Missing bool
}

// Inspect returns how a unit is now.
func (s *Systemd) Inspect(ctx context.Context, name string) (Unit, error) {
	conn, err := s.connect(ctx)
	if err != nil {
		return Unit{}, err
	}
	p, err := conn.GetAllPropertiesContext(ctx, name)
	if err != nil {
		return Unit{}, fmt.Errorf("%s: %w", name, err)
	}
	state, subState := p["ActiveState"], fmt.Sprint(p["SubState"])
	restarting := strings.HasPrefix(subState, "auto-restart")
	unit := Unit{Invocation: fmt.Sprintf("%x", p["InvocationID"]), Crashed: state == "failed" || (restarting && p["Result"] != "success"),
		Missing: p["LoadState"] != "loaded"}
	unit.Enabled, unit.Disabled = p["UnitFileState"] == "enabled", p["UnitFileState"] == "disabled"
	unit.Active = state == "active" || state == "reloading" || state == "activating"
	unit.Well = state == "active" || state == "reloading" || (restarting && !unit.Crashed) || (state == "inactive" && endedAsMeant(p))
	if restarting && !unit.Crashed {
		unit.Invocation = "" // It ends and starts again by design.
	}
	return unit, nil
}

// endedAsMeant tells a unit that did its job, or was not to run here, from one
// that was stopped.
func endedAsMeant(p map[string]any) bool {
	const exited = int32(1)
	wasSkipped := p["ConditionResult"] == false && p["ConditionTimestamp"] != uint64(0)
	ranThrough := p["ExecMainCode"] == exited && p["Result"] == "success" && p["RemainAfterExit"] == false && p["Restart"] != "always"
	triggers, _ := p["TriggeredBy"].([]string)
	return wasSkipped || ranThrough || len(triggers) > 0 || p["Result"] == "exec-condition"
}

// Status implements engine.Services.
func (s *Systemd) Status(ctx context.Context, name string) (engine.UnitStatus, error) {
	unit, err := s.Inspect(ctx, name)
	return unit.UnitStatus, err
}

// Reload implements engine.Services.
func (s *Systemd) Reload(ctx context.Context) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	return conn.ReloadContext(ctx)
}

// SetEnabled implements engine.Services. Enabling drops the links of an
// earlier [Install] section.
func (s *Systemd) SetEnabled(ctx context.Context, name string, enabled bool) error {
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	// A unit that is masked or gone is as disabled as it can be.
	_, _ = conn.DisableUnitFilesContext(ctx, []string{name}, false)
	if !enabled {
		return nil
	}
	if _, _, err := conn.EnableUnitFilesContext(ctx, []string{name}, false, true); err != nil {
		return fmt.Errorf("cannot enable %s: %w", name, err)
	}
	return nil
}

// Run implements engine.Services.
func (s *Systemd) Run(ctx context.Context, verb engine.Verb, name string) error {
	ctx, cancel := context.WithTimeout(ctx, jobTimeout)
	defer cancel()
	conn, err := s.connect(ctx)
	if err != nil {
		return err
	}
	before, err := s.Inspect(ctx, name)
	if err != nil {
		return err
	}
	if verb == engine.TryRestart && before.Crashed {
		verb = engine.Restart // The change may be what mends it.
	}
	_ = conn.ResetFailedUnitContext(ctx, name) // Lifts the start limit; fails for a unit that is not loaded.
	isGroup := slices.Contains([]string{"slice", "device"}, systemd.Type(name))
	if verb == engine.Stop && (!before.Active || isGroup) {
		return nil // Stopping a slice would take down whatever was moved into it.
	}
	queue := map[engine.Verb]func(context.Context, string, string, chan<- string) (int, error){
		engine.Start: conn.StartUnitContext, engine.Stop: conn.StopUnitContext,
		engine.Restart: conn.RestartUnitContext, engine.TryRestart: conn.TryRestartUnitContext,
	}[verb]
	result := make(chan string, 1)
	if _, err := queue(ctx, name, "replace", result); err != nil {
		return fmt.Errorf("cannot %s %s: %w", verb, name, err)
	}
	select {
	case outcome := <-result:
		if outcome == "done" || outcome == "skipped" {
			return nil
		}
		return fmt.Errorf("%s failed to %s%s", name, strings.TrimPrefix(string(verb), "try-"), s.LogTail(ctx, name))
	case <-ctx.Done():
		return fmt.Errorf("%s did not %s within %s%s", name, verb, jobTimeout, s.LogTail(ctx, name))
	}
}

// LogTail returns the end of a unit's log, to append to a message.
func (s *Systemd) LogTail(ctx context.Context, name string) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_, _ = process.Output(ctx, "journalctl", "--sync")
	log, _ := process.Output(ctx, "journalctl", "--unit", name, "--boot", "--lines", "1000", "--output", "cat", "--quiet")
	lines := slices.DeleteFunc(withoutStack(lastRun(strings.Split(string(log), "\n"))), isRoutine)
	return process.Quote(strings.Join(lines, "\n"), 4)
}

// FailedSince reports whether systemd has logged a failure of the unit since a time.
func (s *Systemd) FailedSince(ctx context.Context, name string, since time.Time) bool {
	const unitFailed = "MESSAGE_ID=d9b373ed55a64feb8242e02dbe79a49c"
	// With no journal to read, the unit's present state still counts.
	log, _ := process.Output(ctx, "journalctl", "--since", fmt.Sprintf("@%d.%06d", since.Unix(), since.Nanosecond()/1000),
		"--lines", "1", "--output", "cat", "--quiet", unitFailed, "UNIT="+name)
	return len(log) > 0
}

// lastRun cuts a unit's log down to the last run that failed, or else to the last.
func lastRun(lines []string) []string {
	for i, line := range slices.Backward(lines) {
		if strings.Contains(line, "Failed with result") {
			lines = lines[:i]
			break
		}
	}
	for i, line := range slices.Backward(lines) {
		if strings.HasPrefix(line, "Stopped ") || strings.Contains(line, "Scheduled restart job") {
			return lines[i:]
		}
	}
	return lines
}

// withoutStack cuts a log down to a Go program's panic, as the stack after it would push the cause out.
func withoutStack(lines []string) []string {
	for i, line := range slices.Backward(lines) {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") || strings.HasPrefix(line, "runtime/cgo: ") {
			return lines[i : i+1]
		}
	}
	return lines
}

// isRoutine picks out lines of systemd's own that say nothing about a cause.
func isRoutine(line string) bool {
	return slices.ContainsFunc([]string{"Started ", "Starting ", "Stopp", "Failed to start "}, func(p string) bool { return strings.HasPrefix(line, p) }) ||
		slices.ContainsFunc([]string{"Scheduled restart job", "Failed with result", "Consumed ", "left-over process", "remains running after",
			"This usually indicates", "Deactivated successfully", "Referenced but unset"}, func(part string) bool { return strings.Contains(line, part) })
}

// StartedAt returns when a unit last became active.
func (s *Systemd) StartedAt(ctx context.Context, name string) time.Time {
	if conn, err := s.connect(ctx); err == nil {
		if property, err := conn.GetUnitPropertyContext(ctx, name, "ActiveEnterTimestamp"); err == nil {
			microseconds, _ := property.Value.Value().(uint64)
			return time.UnixMicro(int64(microseconds))
		}
	}
	return time.Now()
}
