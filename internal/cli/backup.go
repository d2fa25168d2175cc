package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"slipway/internal/backup"
	"slipway/internal/cluster"
	"slipway/internal/cluster/catalog"
	"slipway/internal/cluster/plan"
	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
	"slipway/internal/state"
	"slipway/internal/sys/text"
)

func (a *app) backupCommand() *cobra.Command {
	var path string
	var recipients []string
	c := command("backup --out FILE", "Write a backup to a file; list and verify those that there are", "slipway backup --name prod --out prod.backup --recipient age1...", func(ctx context.Context, _ []string) error {
		if _, err := backup.ParseRecipients(recipients); err != nil {
			return fmt.Errorf("--recipient: %w", err)
		}
		c, err := a.existing(ctx)
		if err != nil {
			return err
		}
		return c.Backup(ctx, path, recipients)
	})
	c.Flags().StringVar(&path, "out", "", "the file to write")
	c.Flags().StringArrayVar(&recipients, "recipient", nil, "an age public key to encrypt to; repeatable")
	_ = c.MarkFlagRequired("out")
	c.AddCommand(a.backupListCommand(), a.backupVerifyCommand(), a.backupKeyCommand())
	return a.withCluster(c)
}

func (a *app) withIdentity(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&a.identity, "identity", "", "a file with the age key of an encrypted backup, if the state lacks that")
	return command
}

// catalogOf works without a state too. in may be nil.
func (a *app) catalogOf(ctx context.Context, store state.Store, in *input) (catalog.Catalog, error) {
	name := a.name
	var given *spec.Input
	if in != nil {
		name = in.Cluster.Metadata.Name
	}
	if in != nil && in.problems.Err() == nil {
		given = in.Input
	}
	shelves, err := cluster.Catalog(ctx, a.at(store), name, given)
	shelves.IdentityFile = a.identity
	return shelves, err
}

func (a *app) backupListCommand() *cobra.Command {
	return a.withCluster(a.withOutput(command("list", "List every backup, wherever it lies", "slipway backup list --name prod", func(ctx context.Context, _ []string) error {
		store, in, err := a.locate(ctx)
		if err != nil {
			return err
		}
		shelves, err := a.catalogOf(ctx, store, in)
		if err != nil {
			return err
		}
		entries, err := shelves.List(ctx)
		if err != nil {
			return err
		}
		if _, err := store.Load(); err != nil && len(entries) == 0 {
			return err
		}
		a.board.Clear()
		if a.output == "json" {
			return printJSON(entries)
		}
		rows := [][]string{{"NAME", "AGE", "SIZE", "PLACES"}}
		for _, entry := range entries {
			rows = append(rows, []string{entry.Name, duration.HumanDuration(time.Since(entry.Created)), text.Bytes(entry.Size),
				strings.Join(entry.Places, ", ")})
		}
		return printTable(rows)
	})))
}

func (a *app) backupVerifyCommand() *cobra.Command {
	c := command("verify [FILE]", "Start a throw-away control plane from a backup, by default the latest", "slipway backup verify --name prod",
		func(ctx context.Context, args []string) error { return a.verify(ctx, append(args, catalog.Latest)[0]) })
	c.Args = cobra.MaximumNArgs(1)
	return a.withCluster(a.withIdentity(c))
}

func (a *app) verify(ctx context.Context, what string) error {
	store, in, err := a.locate(ctx)
	if err != nil {
		return err
	}
	shelves, err := a.catalogOf(ctx, store, in)
	if err != nil {
		return err
	}
	found, err := shelves.Open(ctx, what)
	if err != nil {
		return err
	}
	defer found.Close()
	var census protocol.Census
	c, err := a.openAt(ctx, store, in)
	if err == nil {
		census, err = c.Verify(ctx, found.Backup)
	}
	if err != nil {
		return fmt.Errorf("%s is whole as a file, but is not verified: %w", found.Source, err)
	}
	a.board.Clear()
	_, err = fmt.Printf("%s is sound: Kubernetes %s at %s, with %s. Its %s can be read.\n", found.Source, found.Kubernetes,
		found.Created.Format(time.RFC3339), plan.Count(int(census.Objects), "object"), plan.Count(int(census.Secrets), "Secret"))
	return err
}

func (a *app) backupKeyCommand() *cobra.Command {
	return a.withCluster(command("key", "Print the private key of the cluster's backups, to keep a copy elsewhere",
		"slipway backup key --name prod > prod-backup.key",
		func(ctx context.Context, _ []string) error {
			c, err := a.existing(ctx)
			if err != nil {
				return err
			}
			keys, err := c.BackupKeys()
			if err == nil {
				_, err = os.Stdout.Write(keys)
			}
			return err
		}))
}

func (a *app) rotateBackupCommand() *cobra.Command {
	return a.withCluster(a.withYes(command("backup", "Replace the key to which new backups are encrypted", "slipway rotate backup --name prod", func(ctx context.Context, _ []string) error {
		return a.changing(ctx, "rotate backup", func(ctx context.Context, c *cluster.Cluster, _ *input) error {
			if err := a.confirm(ctx, "Encrypt new backups to a new key?"); err != nil {
				return err
			}
			defer a.tellOfBackupKey(c, c.ScheduledBackupKey())
			return c.RotateBackupKey(ctx)
		})
	})))
}

// tellOfBackupKey speaks only if the key of the scheduled backups is another than before.
func (a *app) tellOfBackupKey(c *cluster.Cluster, before string) {
	if now := c.ScheduledBackupKey(); now != "" && now != before {
		a.board.Clear()
		fmt.Fprintf(os.Stderr, "Backups are encrypted with a key that lies with the state. Keep a copy elsewhere, or they are lost with it:\n"+
			"  slipway backup key --name %s > %[1]s-backup.key\n", c.Name())
	}
}
