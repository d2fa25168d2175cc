package command

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/agent/backups"
	"slipway/internal/agent/sandbox"
	"slipway/internal/node/protocol"
)

func (c commands) addBackups() {
	c.do(protocol.CommandSnapshot, func(ctx context.Context, n *agent.Node) error { return n.Snapshot(ctx, os.Stdout) })
	c.do(protocol.CommandSalvage, salvage)
	c.addUpload(protocol.CommandVerify, func(ctx context.Context, input io.Reader) error {
		n, err := c.openNode()
		if err != nil {
			return err
		}
		return answer(verify(ctx, n, input))
	})
	c.add(protocol.CommandBrief, cobra.NoArgs, given(func(_ context.Context, briefing protocol.Briefing) error {
		return backups.Brief(c.root, briefing)
	}))
}

// salvage prints a snapshot of a member that has no quorum.
func salvage(ctx context.Context, n *agent.Node) error {
	if !n.Machine.HasEtcdData() {
		return protocol.ErrNoEtcdData
	}
	current, err := n.Current()
	if err != nil {
		return err
	}
	signal.Ignore(syscall.SIGPIPE) // If the CLI goes away, the throw-away etcd must still be ended.
	return sandbox.Salvage(ctx, current, os.Stdout)
}

// verify reads a line with a protocol.Verification, and starts the snapshot that follows it.
func verify(ctx context.Context, n *agent.Node, in io.Reader) (protocol.Census, error) {
	var request protocol.Verification
	rest := bufio.NewReader(in)
	line, readErr := rest.ReadBytes('\n')
	current, err := n.Current()
	if err = cmp.Or(err, readErr, json.Unmarshal(line, &request)); err != nil {
		return protocol.Census{}, err
	}
	return sandbox.Verify(ctx, current, request, rest)
}
