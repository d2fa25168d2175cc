// Package agentclient runs the commands of a node's agent, on its machine.
package agentclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"path"
	"strings"

	"slipway/internal/artifact"
	"slipway/internal/migrate"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/systemd"
	"slipway/internal/provider"
	"slipway/internal/sys/process"
	"slipway/internal/sys/transfer"
)

// Runner runs a command on a machine, as root.
type Runner interface {
	Run(ctx context.Context, machine provider.Machine, command provider.Command) error
}

// Agent is the agent of one machine.
type Agent struct {
	runner  Runner
	machine provider.Machine
	// programs are tried in turn.
	programs [2]string
}

// New returns the agent that is installed on a machine, or the one that was lent to it.
func New(runner Runner, machine provider.Machine) Agent {
	return Agent{runner, machine, [2]string{paths.LentAgentPath(protocol.Number), paths.AgentPath}}
}

// Stored returns the agent with the given digest, which need not be the installed one.
func (a Agent) Stored(digest string) Agent {
	a.programs = [2]string{paths.AgentBinaryPath(digest)}
	return a
}

// ReadAPI opens a stream on which a control-plane node answers reads of the API.
func (a Agent) ReadAPI(ctx context.Context) (net.Conn, error) {
	return provider.Stream(ctx, func(ctx context.Context, command provider.Command) error {
		return a.call(ctx, command.Stdin, command.Stdout, command.Args...)
	}, protocol.CommandReadAPI), nil
}

func (a Agent) call(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	return a.run(ctx, provider.Command{Args: args, Stdin: stdin, Stdout: stdout})
}

// upload is call with a large input.
func (a Agent) upload(ctx context.Context, archive io.Reader, args ...string) error {
	return a.run(ctx, provider.Command{Args: args, Stdin: archive, Compress: provider.Zstd})
}

// launcher is a script that runs the first of two programs that exists.
var launcher = fmt.Sprintf(`second=$1; shift; for agent in "$0" "$second"; do test -x "$agent" && exec "$agent" "$@"; done; `+
	`test -n "$second" && %s && exit %d; exit %d`,
	migrate.IsUnmigratedNode, protocol.ErrOtherProtocol, protocol.ErrNoAgent)

func (a Agent) run(ctx context.Context, command provider.Command) error {
	var stderr bytes.Buffer
	command.Args = append([]string{"sh", "-c", launcher, a.programs[0], a.programs[1], protocol.NumberFlag}, command.Args...)
	command.Stderr = &stderr
	err := a.runner.Run(ctx, a.machine, command)
	status, ran := errors.AsType[process.ExitError](err)
	code, isCode := protocol.CodeOf(int(status))
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isCode:
		return code
	case ran:
		return errors.New(cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	default:
		return err
	}
}

// tell is call with JSON on standard input, unless input is nil.
func (a Agent) tell(ctx context.Context, input any, stdout io.Writer, args ...string) error {
	if input == nil {
		return a.call(ctx, nil, stdout, args...)
	}
	data, err := json.Marshal(input)
	if err != nil {
		return err
	}
	return a.call(ctx, bytes.NewReader(data), stdout, args...)
}

// ask is tell for a command that answers in JSON.
func ask[T any](ctx context.Context, a Agent, input any, args ...string) (answer T, err error) {
	var stdout bytes.Buffer
	if err = a.tell(ctx, input, &stdout, args...); err == nil {
		err = json.Unmarshal(stdout.Bytes(), &answer)
	}
	return answer, err
}

// Install puts an agent into the machine's store. It needs nothing there but a shell, coreutils and gzip.
// tell hears how far the transfer has come.
func (a Agent) Install(ctx context.Context, program artifact.File, tell func(string)) error {
	content, err := program.Open(ctx)
	if err != nil {
		return err
	}
	defer content.Close()
	target := paths.AgentBinaryPath(program.SHA256)
	const script = `set -e; part=$2.part$$; trap 'rm -f "$part"' EXIT; mkdir -p "$1"; cat >"$part"; ` +
		`echo "$3  $part" | sha256sum --check --status; chmod 755 "$part"; sync "$part"; mv "$part" "$2"`
	args := []string{"sh", "-c", script, "sh", path.Dir(target), target, program.SHA256}
	err = transfer.Watch(content, program.Size, tell, func(content io.Reader) error {
		return a.runner.Run(ctx, a.machine, provider.Command{Args: args, Stdin: content, Compress: provider.Gzip})
	})
	if _, ran := errors.AsType[process.ExitError](err); ran {
		return fmt.Errorf("the agent did not arrive whole at %s (%w); check that the disk has room", target, err)
	}
	return err
}

// Lend has this agent, which must be a stored one, answer the CLI from now on. The node's service stays as it is.
func (a Agent) Lend(ctx context.Context) error { return a.call(ctx, nil, nil, protocol.CommandLend) }

// UndoStepDown starts kubelet again, which starts the API server.
func (a Agent) UndoStepDown(ctx context.Context) error {
	return a.runner.Run(ctx, a.machine, provider.Command{Args: []string{"systemctl", "start", "--no-block", systemd.KubeletUnit}})
}

// FirstBootLog quotes the last lines of an instance's first boot; nothing if they cannot be had.
func (a Agent) FirstBootLog(ctx context.Context) string {
	var log bytes.Buffer
	args := []string{"journalctl", "--unit", systemd.FirstBootUnit, "--output", "cat", "--quiet", "--lines", "5"}
	_ = a.runner.Run(ctx, a.machine, provider.Command{Args: args, Stdout: &log})
	return process.Quote(log.String(), 5)
}

// Identity reads the machine's, with no agent. It is nil if there is none.
func (a Agent) Identity(ctx context.Context) (identity *protocol.Identity, err error) {
	var text bytes.Buffer
	args := []string{"sh", "-c", `test ! -e "$1" || cat "$1"`, "read", paths.Identity}
	if err = a.runner.Run(ctx, a.machine, provider.Command{Args: args, Stdout: &text}); err == nil && text.Len() > 0 {
		err = json.Unmarshal(text.Bytes(), &identity)
	}
	return identity, err
}
