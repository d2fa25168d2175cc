package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"slipway/internal/cli/progress"
	"slipway/internal/cluster/plan"
)

func (a *app) withYes(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVarP(&a.yes, "yes", "y", false, "do not ask first")
	return command
}

func (a *app) withDataLoss(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&a.allowDataLoss, "allow-data-loss", false, "delete the data that the plan names; --yes alone does not")
	return command
}

// confirmLosses is confirm for what may lose data. Only the flag, or an answer to a question that names the data, is consent to that.
func (a *app) confirmLosses(ctx context.Context, losses plan.Losses, question string) error {
	if losses == nil {
		return a.confirm(ctx, question)
	}
	if !a.allowDataLoss && (a.yes || a.keyboard() == nil) {
		return losses.Refusal()
	}
	return a.confirm(ctx, "This loses data for good:\n"+losses.String()+question)
}

// keyboard is the terminal, even if standard input holds the spec; nil if there is none.
func (a *app) keyboard() *os.File {
	keyboard := os.Stdin
	if slices.Contains(a.files, "-") && progress.IsTerminal(os.Stderr) {
		keyboard, _ = os.Open("/dev/tty")
	}
	if keyboard == nil || !term.IsTerminal(int(keyboard.Fd())) {
		return nil
	}
	return keyboard
}

func (a *app) confirm(ctx context.Context, question string) error {
	if a.yes {
		return nil
	}
	a.board.Clear()
	keyboard := a.keyboard()
	if keyboard == nil {
		return errors.New("there is no terminal to ask on; nothing was changed; give --yes to go ahead")
	}
	fmt.Fprintf(os.Stderr, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(keyboard).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}
