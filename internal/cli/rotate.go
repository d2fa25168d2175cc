package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/node/keyring"
	"slipway/internal/state"
)

type rotateOptions struct{ oneStage, undo bool }

func (a *app) rotateCommand() *cobra.Command {
	var children []*cobra.Command
	for _, each := range []struct {
		kind keyring.Kind
		what string
	}{
		{keyring.CA, "the CAs of Kubernetes, etcd and the front proxy, and every certificate"},
		{keyring.ServiceAccount, "the key that signs service accounts' tokens, and the one that signs orders"},
		{keyring.Encryption, "the key that encrypts Secrets in etcd"},
		{keyring.Login, "the key with which Slipway logs in to instances on AWS"},
	} {
		var options rotateOptions
		name := "rotate " + string(each.kind)
		c := command(string(each.kind), "Replace "+each.what, "slipway "+name+" --name prod --one-stage", func(ctx context.Context, _ []string) error {
			if err := checkSkipped(a.skip); err != nil {
				return err
			}
			store, in, err := a.locateToChange(ctx)
			if err != nil {
				return err
			}
			return store.Locked(ctx, name, func(ctx context.Context) error { return a.rotate(ctx, store, in, each.kind, options) })
		})
		c.Flags().BoolVar(&options.oneStage, "one-stage", false, "stop after the next of the three stages; the same command goes on from there")
		c.Flags().BoolVar(&options.undo, "undo", false, "go back to the old key, from a rotation that has not ended")
		children = append(children, a.withSkip(a.withCluster(a.withYes(c))))
	}
	return parent("rotate", "Replace a key in place: trust the new, use it, distrust the old", append(children, a.rotateBackupCommand())...)
}

func (a *app) rotate(ctx context.Context, store state.Store, in *input, kind keyring.Kind, options rotateOptions) error {
	for {
		c, err := a.openAt(ctx, store, in)
		if err != nil {
			return err
		}
		change, err := c.PlanRotation(ctx, kind, options.undo)
		if err != nil {
			return err
		}
		change.Skip = a.skip
		if err := a.run(ctx, c, change, "Go ahead with this stage?"); err != nil {
			return err
		}
		switch stage := change.Plan.Rotation; {
		case stage.IsLast():
			fmt.Fprintf(os.Stderr, "The cluster %s trusts the %s key %s, and no other.\n", c.Name(), kind, stage.To.Current.ID)
			return nil
		case options.oneStage:
			fmt.Fprintf(os.Stderr, "The cluster %s trusts both keys. slipway rotate %s goes on, and with --undo goes back.\n", c.Name(), kind)
			return nil
		}
	}
}
