// Package cli turns flags into calls, and results into text.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"slipway/internal/cli/progress"
	"slipway/internal/node/versions"
	"slipway/internal/sys/process"
)

// app is what all commands share.
type app struct {
	files          []string
	name, state    string
	yes            bool
	allowDataLoss  bool
	identity       string
	output         string
	skip           []string
	withoutSecrets bool
	board          *progress.Board
}

// Main runs the command line and returns the exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)                      // A second Ctrl-C ends the process at once.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // client-go would log what it also returns as errors.
	a := &app{board: progress.New(os.Stderr)}
	err := a.root().ExecuteContext(ctx)
	a.board.Clear()
	if status, ok := err.(process.ExitError); ok { //nolint:errorlint // Only a bare status is passed on in silence.
		return int(status)
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "interrupted; run the command again to finish it")
	default:
		fmt.Fprintln(os.Stderr, progress.Paint(os.Stderr, progress.Red, err.Error()))
	}
	return 1
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use: "slipway", Short: "Slipway turns one YAML file into a Kubernetes cluster, and changes it safely.",
		Example: "  slipway init > slipway.yaml\n  slipway apply\n  slipway kubeconfig --merge",
		Version: versions.Slipway(), SilenceUsage: true, SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.PersistentFlags().StringArrayVarP(&a.files, "file", "f", nil,
		"a spec file, a directory of them, or - for standard input; repeatable (default slipway.yaml)")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Write a spec", []*cobra.Command{a.initCommand(), a.importCommand(), a.validateCommand(), a.specCommand(), a.rehearseCommand(), a.renderCommand(),
			schemaCommand(), a.doctorCommand()}},
		{"Change a cluster", []*cobra.Command{a.planCommand(), a.applyCommand(), a.rollbackCommand(), a.nodeCommand(), a.rotateCommand(), a.stopCommand(),
			a.startCommand(), a.deleteCommand(), a.unlockCommand()}},
		{"Use a cluster", []*cobra.Command{a.statusCommand(), a.historyCommand(), a.checkCommand(), a.diagnoseCommand(), a.listCommand(),
			a.addonsCommand(), a.kubeconfigCommand(), a.tokenCommand(), a.accessCommand(), a.execCommand(), a.logsCommand(), a.tunnelCommand()}},
		{"Keep and carry", []*cobra.Command{a.backupCommand(), a.restoreCommand(), a.imagesCommand(), a.bundleCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(command("version", "Print Slipway's version", "slipway version", func(context.Context, []string) error {
		_, err := fmt.Println("slipway", versions.Slipway())
		return err
	}))
	return root
}

// command makes a command that takes no arguments, unless its Args are set afterwards.
func command(use, short, example string, run func(ctx context.Context, args []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Example: "  " + example, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, args []string) error { return run(command.Context(), args) }}
}

// parent makes a command that only holds others.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Example: children[0].Example, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() }}
	command.AddCommand(children...)
	return command
}

func withOneArg(command *cobra.Command) *cobra.Command {
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("usage: " + command.UseLine())
		}
		return nil
	}
	return command
}

// withOutput offers text, json, and any further forms.
func (a *app) withOutput(command *cobra.Command, further ...string) *cobra.Command {
	forms := append([]string{"text", "json"}, further...)
	choices := strings.Join(forms[:len(forms)-1], ", ") + " or " + forms[len(forms)-1]
	command.Flags().StringVarP(&a.output, "output", "o", "text", choices)
	command.PreRunE = func(*cobra.Command, []string) error {
		if !slices.Contains(forms, a.output) {
			return fmt.Errorf("unknown output %q; use %s", a.output, choices)
		}
		return nil
	}
	return command
}

func printJSON(value any) error { return writeJSON(os.Stdout, value) }

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
