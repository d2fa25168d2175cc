package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
)

// errNoAgent says that a machine does not have the agent that was asked for.
var errNoAgent = errors.New("the machine has no agent; run slipway apply")

// call runs one of an agent's commands on a machine.
func (c *Cluster) call(ctx context.Context, machine provider.Machine, agent string, stdin io.Reader, stdout io.Writer, args ...string) error {
	const absent = 99
	var stderr bytes.Buffer
	script := fmt.Sprintf(`test -x "$0" || exit %d; exec "$0" agent "$@"`, absent)
	err := c.provider.Run(ctx, machine, provider.Command{Args: append([]string{"sh", "-c", script, agent}, args...), Stdin: stdin, Stdout: stdout, Stderr: &stderr})
	switch status, ran := errors.AsType[provider.ExitError](err); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case status == absent:
		return errNoAgent
	case ran:
		return errors.New(cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	default:
		return err
	}
}

// ask is call with JSON both ways, for the agent that is installed.
func (c *Cluster) ask(ctx context.Context, machine provider.Machine, question, answer any, args ...string) error {
	return c.askAgent(ctx, machine, paths.AgentPath, question, answer, args...)
}

func (c *Cluster) askAgent(ctx context.Context, machine provider.Machine, agent string, question, answer any, args ...string) error {
	var stdin io.Reader
	if question != nil {
		data, err := json.Marshal(question)
		if err != nil {
			return err
		}
		stdin = bytes.NewReader(data)
	}
	var stdout bytes.Buffer
	if err := c.call(ctx, machine, agent, stdin, &stdout, args...); err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(stdout.Bytes(), answer)
}

// line implements rollout.Line.
type line struct {
	cluster  *Cluster
	machine  provider.Machine
	delivery protocol.Delivery
}

func (l line) Submit(ctx context.Context) error {
	return l.cluster.ask(ctx, l.machine, l.delivery, nil, "submit")
}

func (l line) Follow(ctx context.Context, tell func(protocol.Report)) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() {
		writer.CloseWithError(l.cluster.call(ctx, l.machine, paths.AgentPath, nil, writer, "follow", strconv.FormatInt(l.delivery.Order.Sequence, 10)))
	}()
	for reports := json.NewDecoder(reader); ; {
		var report protocol.Report
		if err := reports.Decode(&report); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		tell(report)
	}
}

// Exec runs a command on a node, as root.
func (c *Cluster) Exec(ctx context.Context, name string, command provider.Command) error {
	machine, err := c.machine(ctx, name)
	if err != nil {
		return err
	}
	if !machine.Running {
		return fmt.Errorf("%s is stopped; run slipway start", machine.Name)
	}
	return c.provider.Run(ctx, machine, command)
}
