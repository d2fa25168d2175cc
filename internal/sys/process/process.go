// Package process runs other programs, and keeps their last words for errors.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Output runs a program and returns its standard output.
func Output(ctx context.Context, name string, args ...string) ([]byte, error) {
	return Run(exec.CommandContext(ctx, name, args...))
}

// Run is Output for a command that was set up by the caller.
func Run(command *exec.Cmd) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	if command.Stdout == nil {
		command.Stdout = &stdout
	}
	command.Stderr = &stderr
	err := command.Run()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		err = fmt.Errorf("%s failed (%w)%s", filepath.Base(command.Path), err, Quote(stderr.String(), 5))
	}
	return stdout.Bytes(), err
}

// Quote returns the last lines of a log in a form to append to a message.
func Quote(log string, count int) string {
	var lines []string
	for line := range strings.Lines(log) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, line)
		}
	}
	lines = lines[max(0, len(lines)-count):]
	switch len(lines) {
	case 0:
		return ""
	case 1:
		return ": " + lines[0]
	default:
		return ":\n  " + strings.Join(lines, "\n  ")
	}
}

// ExitError is the status of a command that ran and failed.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }
