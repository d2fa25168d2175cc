package workload

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"slipway/internal/node/systemd"
	"slipway/internal/sys/process"
)

// complaints are the errors that kubelet has logged about one pod. A node may not read its events.
type complaints struct {
	readAt time.Time
	latest string
	// failures counts the tries to start the pod that failed, and firstFailure is when one was first seen.
	failures     int
	firstFailure time.Time
	mirrorDenied string
}

var errField = regexp.MustCompile(`\berr"?[=:]("(?:[^"\\]|\\.)*")`)

// read looks at the journal at most once a second, and not while a pod is likely just starting.
func (c *complaints) read(ctx context.Context, pod string, since time.Time) {
	if time.Since(since) < 2*time.Second || time.Since(c.readAt) < time.Second {
		return
	}
	c.readAt = time.Now()
	log, err := process.Output(ctx, "journalctl", "--unit", systemd.KubeletUnit, "--since", fmt.Sprint("@", since.Unix()), "--output", "cat", "--quiet")
	if err == nil {
		c.parse(string(log), pod)
	}
}

func (c *complaints) parse(log, pod string) {
	c.failures = 0
	for line := range strings.Lines(log) {
		match := errField.FindStringSubmatch(line)
		if match == nil || !strings.Contains(line, pod) {
			continue
		}
		cause, _ := strconv.Unquote(match[1])
		switch {
		case strings.Contains(line, "Failed creating a mirror pod"):
			if strings.Contains(cause, "denied") {
				c.mirrorDenied = cause
			}
			c.latest = cause
		case strings.Contains(line, "Error syncing pod"):
			// Both of these follow from something else, and say less.
			if strings.Contains(cause, "CrashLoopBackOff") && c.latest != "" {
				continue
			}
			if !strings.Contains(cause, "network is not ready") {
				c.failures++
			}
			c.latest = innermost(cause)
		}
	}
	if c.failures > 0 && c.firstFailure.IsZero() {
		c.firstFailure = time.Now()
	}
}

// layers matches what kubelet and gRPC put before a cause.
var layers = regexp.MustCompile(`^.*( desc = | with \w+Error: |sandbox \w{64}: )`)

func innermost(cause string) string {
	return layers.ReplaceAllString(strings.NewReplacer(`\`, "", `"`, "").Replace(cause), "")
}

// persist reports whether kubelet has tried again after a pause, in vain.
func (c *complaints) persist() bool {
	return c.failures >= 2 && time.Since(c.firstFailure) > 5*time.Second
}

func (c *complaints) last() string { return process.Quote(c.latest, 1) }
