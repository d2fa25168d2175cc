package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"slipway/internal/backup"
)

func (a *app) backupCommand() *cobra.Command {
	var path string
	var recipients []string
	c := command("backup --out FILE", "Write etcd and the cluster's keys to a file", "slipway backup --name prod --out prod.backup --recipient age1...", func(ctx context.Context, _ []string) error {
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
	return a.withCluster(c)
}
