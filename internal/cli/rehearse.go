package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"slipway/internal/cli/progress"
	"slipway/internal/cluster/rehearsal"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/provider/local"
	"slipway/internal/sys/process"
)

const noSandbox = "A rehearsal is no sandbox for untrusted specs: their hooks and units run as root, in privileged containers on this machine."

func (a *app) rehearseCommand() *cobra.Command {
	var from []string
	var keep bool
	c := command("rehearse", "Boot a small local stand-in of any spec, check it, reboot it and check again",
		"slipway rehearse -f prod.yaml --from prod-old.yaml",
		func(ctx context.Context, _ []string) error {
			r, err := a.prepareRehearsal(ctx, from)
			if err != nil {
				return err
			}
			a.board.Clear()
			fmt.Printf("Rehearsing %s as the local cluster %s.\n%s\n\n", r.Subject, r.Name, noSandbox)
			printList("Replaced:", r.Notes.Replaced())
			printList("Not tried:", r.Notes.Untried())
			return a.endRehearsal(ctx, r, r.Run(ctx, local.Open, a.show), keep)
		})
	c.Long = c.Short + ".\nThe real cluster, its state and AWS are never touched.\n" + noSandbox
	c.Flags().StringArrayVar(&from, "from", nil, "boot this old spec first, and rehearse the change; repeatable, like --file")
	c.Flags().BoolVar(&keep, "keep", false, "leave the stand-in running, whatever the outcome")
	c.Flags().BoolP("yes", "y", false, "accepted for scripts; no real cluster changes, so nothing is asked")
	return c
}

func (a *app) prepareRehearsal(ctx context.Context, from []string) (*rehearsal.Rehearsal, error) {
	if slices.Contains(from, "-") && slices.Contains(a.files, "-") {
		return nil, errors.New("only one of --file and --from can be standard input")
	}
	in, err := a.load()
	if err != nil {
		return nil, err
	}
	var old *rehearsal.Spec
	if from != nil {
		old = &rehearsal.Spec{Problems: &problem.List{}}
		old.Input = spec.Load(from, os.Stdin, old.Problems)
		if old.Input == nil {
			return nil, old.Problems.Err()
		}
	}
	return rehearsal.Prepare(ctx, rehearsal.Spec{Input: in.Input, Problems: in.problems}, old, a.board)
}

func printList(title string, lines []string) {
	if lines == nil {
		return
	}
	fmt.Println(progress.Paint(os.Stdout, progress.Bold, title))
	for _, line := range lines {
		fmt.Println("  " + line)
	}
	fmt.Println()
}

// endRehearsal cleans up first, so that the verdict is the last thing said.
func (a *app) endRehearsal(ctx context.Context, r *rehearsal.Rehearsal, outcome error, keep bool) error {
	if outcome != nil && ctx.Err() != nil {
		outcome = errors.New("the rehearsal was interrupted")
	}
	a.board.Clear()
	if keep && r.Exists() {
		fmt.Printf("The stand-in is kept.\n  To use it:    slipway kubeconfig --name %s --merge\n"+
			"  To look in:   slipway logs --name %[1]s control-plane-1\n  To delete it: slipway delete --name %[1]s --yes\n", r.Name)
	} else if err := r.Remove(ctx); err != nil {
		outcome = errors.Join(outcome, fmt.Errorf("the stand-in was not removed: %w; run slipway delete --name %s", err, r.Name))
	}
	a.board.Clear()
	if outcome != nil {
		// Printed here, since after Ctrl-C there is nothing to run again and finish.
		fmt.Fprintln(os.Stderr, progress.Paint(os.Stderr, progress.Red, outcome.Error()))
		return process.ExitError(1)
	}
	_, err := fmt.Printf("The rehearsal of %s passed, before and after a reboot.\n", r.Subject)
	return err
}
