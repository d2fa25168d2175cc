package enrol

import (
	"bytes"
	"errors"
	"os"
	"path"

	"slipway/internal/agent/records"
	"slipway/internal/node/paths"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/atomicfile"
)

// ownUnits returns the units that are no part of a Revision, since they must work whatever that holds.
func ownUnits() map[string][]byte {
	// A change to systemd's defaults must not starve what would undo it.
	limits := []string{"OOMScoreAdjust", "-999", "TasksMax", "infinity", "Environment", "GOGC=50"}
	service := func(description string, settings ...string) []byte {
		return systemd.Format(
			systemd.Section("Unit", "Description", description, "After", "network.target", "StartLimitIntervalSec", "0"),
			systemd.Section("Service", append(append(settings, "Restart", "always", "RestartSec", "200ms"), limits...)...),
			systemd.Section("Install", "WantedBy", "multi-user.target"))
	}
	// The guard runs in a shutdown, in emergency mode, and before all else in a boot.
	always := func(description string) systemd.File {
		return systemd.Section("Unit", "Description", description, "DefaultDependencies", "no", "IgnoreOnIsolate", "yes", "StartLimitIntervalSec", "0")
	}
	guard := []string{"Type", "oneshot", "ExecStart", paths.RescuePath + " guard", "TimeoutStartSec", "10min", "LimitNOFILE", "1024"}
	return map[string][]byte{
		// What a hook leaves running must outlive a restart of the agent.
		systemd.AgentUnit: service("Slipway agent",
			"ExecStartPre", "-"+paths.RescuePath+" rescue", "ExecStart", paths.AgentPath, "KillMode", "process"),
		systemd.BalancerUnit: service("Slipway's balancer of API servers", "ExecStart", paths.AgentPath+" balance"),
		systemd.GuardUnit: systemd.Format(always("Slipway's guard of a change under way"),
			systemd.Section("Service", append(guard, limits...)...)),
		systemd.GuardTimer: systemd.Format(always("Slipway's guard of a change under way"),
			systemd.Section("Timer", "OnActiveSec", "10", "OnUnitInactiveSec", "10", "AccuracySec", "1")),
	}
}

// guardLink starts the guard's timer at each boot. The agent stops it once no change is under way.
var guardLink = path.Join(paths.SystemUnitDir, "sysinit.target.wants", systemd.GuardTimer)

// WriteUnits writes the agent's own units. It reports whether systemd has something new to read.
func WriteUnits(root records.Root) (changed bool, err error) {
	for name, content := range ownUnits() {
		file := path.Join(paths.SystemUnitDir, name)
		if found, _ := os.ReadFile(root.Path(file)); !bytes.Equal(found, content) {
			changed, err = true, errors.Join(err, root.WriteFile(file, content, 0o644))
		}
	}
	link := root.Path(guardLink)
	if _, missing := os.Readlink(link); missing != nil {
		err = errors.Join(err, os.MkdirAll(path.Dir(link), 0o755), atomicfile.Symlink(link, "../"+systemd.GuardTimer))
	}
	return changed, err
}
