package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/cluster/history"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/spec"
	"slipway/internal/state"
)

func (a *app) historyCommand() *cobra.Command {
	var number int
	c := command("history [NUMBER]", "List the runs that have changed the cluster, or show the steps of one", "slipway history --name prod", func(ctx context.Context, _ []string) error {
		store, _, err := a.locate(ctx)
		if err != nil {
			return err
		}
		entries, err := cluster.History(store)
		if err == nil && number != 0 {
			var entry state.Entry
			entry, err = entries.Find(number)
			entries = history.Entries{entry}
		}
		switch {
		case err != nil:
			return err
		case a.output == "json":
			return printJSON(map[string]any{"entries": entries})
		case number != 0:
			printEntry(entries[0])
			return nil
		default:
			return printEntries(entries)
		}
	})
	return a.withCluster(a.withOutput(withEntryNumber(c, &number)))
}

// withEntryNumber takes the number of an entry of the history, if one is given.
func withEntryNumber(command *cobra.Command, number *int) *cobra.Command {
	command.Args = func(command *cobra.Command, args []string) (err error) {
		if len(args) > 1 {
			return errors.New("usage: " + command.UseLine())
		}
		for _, arg := range args {
			if *number, err = strconv.Atoi(arg); err != nil || *number < 1 {
				return fmt.Errorf("%q is not the number of an entry; slipway history lists them", arg)
			}
		}
		return nil
	}
	return command
}

func printEntries(entries history.Entries) error {
	rows := [][]string{{"NUMBER", "TIME", "USER", "COMMAND", "COMMIT", "RESULT", "SUMMARY"}}
	for _, e := range entries {
		rows = append(rows, []string{strconv.Itoa(e.Number), e.Time.Format(time.RFC3339), e.User, e.Command, cmp.Or(commitOf(e), "-"), string(e.Result),
			e.Summary})
	}
	return printTable(rows)
}

func commitOf(entry state.Entry) string {
	commit := fmt.Sprintf("%.12s", entry.Commit)
	if entry.Dirty {
		commit += "-dirty"
	}
	return commit
}

func describeEntry(entry state.Entry) string {
	text := fmt.Sprintf("entry %d: slipway %s by %s at %s", entry.Number, entry.Command, entry.User, entry.Time.Format(time.RFC3339))
	if entry.Commit != "" {
		text += ", from commit " + commitOf(entry)
	}
	return text
}

func printEntry(entry state.Entry) {
	fmt.Printf("%s\n\n", describeEntry(entry))
	plan.WriteRecorded(os.Stdout, entry.Steps, paintPlan)
	fmt.Printf("\nResult: %s\n", entry.Result)
	if entry.Error != "" {
		fmt.Println(entry.Error)
	}
}

func (a *app) specCommand() *cobra.Command {
	var number int
	var merged bool
	c := command("spec [NUMBER]", "Print the spec that is applied, that of an entry of the history, or the input with its Overlays",
		"slipway spec --merged -f base.yaml -f prod.yaml",
		func(ctx context.Context, _ []string) error {
			text, err := a.specText(ctx, number, merged)
			if err == nil {
				_, err = os.Stdout.Write(text)
			}
			return err
		})
	c.Flags().BoolVar(&merged, "merged", false, "print the input with its Overlays merged, offline and without its Secrets and ConfigMaps")
	return a.withCluster(withEntryNumber(c, &number))
}

func (a *app) specText(ctx context.Context, number int, merged bool) ([]byte, error) {
	if merged && number != 0 {
		return nil, errors.New("--merged is for the input, and a number for the history; give one of them")
	}
	if merged {
		in, err := a.loadWith(spec.LoadWithoutSecrets)
		if err != nil {
			return nil, err
		}
		a.warnAbout(in)
		if err := in.problems.Err(); err != nil {
			return nil, err
		}
		return in.Print()
	}
	store, _, err := a.locate(ctx)
	if err != nil {
		return nil, err
	}
	if number != 0 {
		return cluster.SpecOf(store, number)
	}
	return cluster.AppliedSpec(store)
}
