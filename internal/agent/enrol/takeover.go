package enrol

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"slipway/internal/agent"
	"slipway/internal/agent/records"
	"slipway/internal/agent/wake"
	"slipway/internal/migrate"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/atomicfile"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

// TakeOver makes this program the service of a node that has lost its agent, or has one of another protocol.
// If the service then does not start, the node gets back what it had. Nothing else on the node is touched.
func TakeOver(ctx context.Context, n *agent.Node) error {
	return takeOver(n.Root, func() error {
		// A balancer that runs keeps its connections. One that has stopped, systemd is trying to start all the time.
		for _, args := range [][]string{{"daemon-reload"}, {"restart", systemd.AgentUnit}} {
			if _, err := process.Output(ctx, "systemctl", args...); err != nil {
				return err
			}
		}
		return nil
	}, func() error {
		return retry.For(ctx, 20*time.Second, 20*time.Millisecond, func(ctx context.Context) error {
			if !wake.IsListening(ctx, n.Root) {
				return errors.New("the new agent does not start; see slipway logs")
			}
			return nil
		})
	})
}

func takeOver(root records.Root, restart, awaitService func() error) error {
	putBack := saveService(root)
	err := installServices(root)
	if err == nil {
		err = restart()
	}
	if err == nil {
		err = awaitService()
	}
	if err == nil {
		return finishTakeover(root)
	}
	if failed := errors.Join(putBack(), restart()); failed != nil {
		return fmt.Errorf("%w; and the node did not get its earlier agent back: %w", err, failed)
	}
	return err
}

// finishTakeover removes the lent agent's link last, so that the next apply repeats a takeover that was interrupted.
func finishTakeover(root records.Root) error {
	if err := migrate.Node(string(root)); err != nil {
		return err
	}
	return atomicfile.Remove(root.Path(paths.LentAgentPath(protocol.Number)))
}

// saveService returns a function that puts the agent's links and units back as they are now.
func saveService(root records.Root) (putBack func() error) {
	links, units := map[string]string{}, map[string][]byte{}
	for _, link := range []string{paths.AgentPath, paths.RescuePath, guardLink} {
		links[root.Path(link)], _ = os.Readlink(root.Path(link)) // It is empty for one that is not there.
	}
	for name := range ownUnits() {
		file := root.Path(path.Join(paths.SystemUnitDir, name))
		units[file], _ = os.ReadFile(file) // As above.
	}
	return func() (err error) {
		for link, target := range links {
			if target == "" {
				err = errors.Join(err, atomicfile.Remove(link))
			} else {
				err = errors.Join(err, atomicfile.Symlink(link, target))
			}
		}
		for file, content := range units {
			if content == nil {
				err = errors.Join(err, atomicfile.Remove(file))
			} else {
				err = errors.Join(err, atomicfile.Write(file, content, 0o644))
			}
		}
		return err
	}
}
