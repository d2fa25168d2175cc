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
)

func (a *app) withYes(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVarP(&a.yes, "yes", "y", false, "do not ask first")
	return command
}

// confirm asks on the terminal, even if standard input holds the spec.
func (a *app) confirm(ctx context.Context, question string) error {
	if a.yes {
		return nil
	}
	a.board.Clear()
	keyboard := os.Stdin
	if slices.Contains(a.files, "-") && progress.IsTerminal(os.Stderr) {
		keyboard, _ = os.Open("/dev/tty")
	}
	if keyboard == nil || !term.IsTerminal(int(keyboard.Fd())) {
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
