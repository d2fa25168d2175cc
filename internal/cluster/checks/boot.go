package checks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"slipway/internal/cluster/live"
	"slipway/internal/cluster/observe"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
	"slipway/internal/sys/retry"
	"slipway/internal/sys/text"
)

const bootTimeout = 10 * time.Minute

// AwaitBoot returns once a node is Ready in a boot other than the given one, and has done that boot's work.
func (c Checker) AwaitBoot(ctx context.Context, machine provider.Machine, earlierBoot string) error {
	began := time.Now()
	c.Progress(machine.Name, "booting")
	var n live.Node
	err := retry.For(ctx, bootTimeout, 500*time.Millisecond, func(ctx context.Context) error {
		n = observe.Node(ctx, c.Client, machine)
		switch {
		case n.IsSilent():
			return n.Cause
		case earlierBoot != "" && n.Seen.BootID == earlierBoot:
			return errors.New("it has not gone down")
		case !n.IsJoined():
			return nil // An apply must finish it.
		default:
			return bootState(n)
		}
	})
	if err == nil && n.IsJoined() {
		err = retry.For(ctx, bootTimeout, 250*time.Millisecond, func(ctx context.Context) error { return c.checkReady(ctx, n) })
	}
	if err != nil {
		c.Done(n.Name, "")
		return fmt.Errorf("x %s did not come up: %w", n.Name, err)
	}
	for _, warning := range n.Seen.Boot.Warnings {
		c.Warn(n.Name + ": " + warning)
	}
	c.Done(n.Name, "up after "+text.Since(began))
	return nil
}

// bootState returns nil once a member has done the work of its boot, and a final error if it cannot.
func bootState(n live.Node) error {
	switch {
	case n.Seen.Boot.Phase == protocol.Failed:
		return retry.Final(errors.New(n.Seen.Boot.Message))
	case n.HasExpired(time.Now()):
		return retry.Final(errors.New("its certificate ran out while it was off; run slipway apply"))
	case n.Seen.Boot.Phase != protocol.Done:
		return errors.New("its boot has not finished")
	default:
		return nil
	}
}

func (c Checker) checkReady(ctx context.Context, n live.Node) error {
	api, err := c.AwaitAPI(ctx, 5*time.Second)
	if err != nil {
		return err
	}
	object, err := api.Node(ctx, n.Name)
	if err == nil && (!kubeobj.IsReady(object) || object.Status.NodeInfo.BootID != n.Seen.BootID) {
		err = errors.New("it is not Ready")
	}
	return err
}
