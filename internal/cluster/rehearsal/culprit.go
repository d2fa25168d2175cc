package rehearsal

import (
	"fmt"
	"regexp"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/node/systemd"
)

// locate adds to a node's complaint where the things that it names are declared.
func (s *standIn) locate(cause error) error {
	var places problem.List
	point := func(name string, at problem.Place) {
		if regexp.MustCompile(`(^|[\s"])` + regexp.QuoteMeta(name) + `($|[\s:="])`).MatchString(cause.Error()) {
			places.Warnf(at, "declares %s", name)
		}
	}
	for _, component := range s.Cluster.Spec.ControlPlane.Components() {
		for flag := range component.Args {
			point("--"+flag, component.At.Field("args").Field(flag))
		}
	}
	for _, node := range s.nodes() {
		for _, hook := range node.Hooks {
			point("hook "+hook.Name, hook.At)
		}
		for _, check := range node.HealthChecks {
			point("health check "+check.Name, check.At)
		}
		for _, unit := range node.Units {
			point(unit.Name, unit.At)
		}
		for _, mount := range node.Mounts {
			point(systemd.MountName(mount.Path), mount.At)
		}
	}
	if lines := places.Warnings(); lines != nil {
		return fmt.Errorf("%w\n  %s", cause, strings.Join(lines, "\n  "))
	}
	return cause
}
