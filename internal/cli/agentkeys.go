package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/agent/etcd"
	"slipway/internal/agent/host"
	"slipway/internal/node/encryption"
	"slipway/internal/node/protocol"
	"slipway/internal/pki"
)

func addKeys(add adder) {
	add(protocol.CommandKeys, cobra.NoArgs, given(func(_ context.Context, entries pki.Keys) error { return host.KeepEntries(entries) }))
	add(protocol.CommandEncryptionUsage, cobra.NoArgs, given(func(ctx context.Context, question encryption.Question) error {
		a, err := agent.Open()
		if err != nil {
			return err
		}
		return answer(a.EncryptionUsage(ctx, question))
	}))
	add(protocol.CommandEtcdScrub, cobra.NoArgs, onNode(func(ctx context.Context, a *agent.Agent, _ []string) error {
		return a.WithEtcd(func(client *etcd.Client) error { return client.Scrub(ctx) })
	}))
}

func addReading(add adder) {
	add(protocol.CommandRead, cobra.NoArgs, func(*cobra.Command, []string) error { return agent.Read() })
	add(protocol.CommandReadAPI, cobra.NoArgs, func(c *cobra.Command, _ []string) error { return agent.ReadAPI(c.Context(), os.Stdin, os.Stdout) })
	add(protocol.CommandRelay, cobra.ExactArgs(1), func(c *cobra.Command, args []string) error {
		return agent.Relay(c.Context(), args[0], os.Stdin, os.Stdout)
	})
}
