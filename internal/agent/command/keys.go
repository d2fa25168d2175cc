package command

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/agent/etcd"
	"slipway/internal/node/encryption"
	"slipway/internal/node/protocol"
)

func (c commands) addKeys() {
	c.add(protocol.CommandKeys, cobra.NoArgs, keep(c.root.PrivateKeys()))
	c.add(protocol.CommandEncryptionUsage, cobra.NoArgs, givenOnNode(c, func(ctx context.Context, n *agent.Node, q encryption.Question) error {
		return answer(encryptionUsage(ctx, n, q))
	}))
	c.do(protocol.CommandEtcdScrub, func(ctx context.Context, n *agent.Node) error {
		return n.WithEtcd(func(client *etcd.Client) error { return client.Scrub(ctx) })
	})
}

// encryptionUsage says which keys this node's API server has, and what etcd holds under each.
func encryptionUsage(ctx context.Context, n *agent.Node, question encryption.Question) (usage encryption.Usage, err error) {
	current, err := n.Current()
	if err != nil {
		return usage, err
	}
	source, err := encryption.SourceOf(current)
	if err != nil {
		return usage, err
	}
	if source.Path != "" {
		content := source.File.Content
		if len(content) == 0 {
			content, err = os.ReadFile(n.Root.Path(source.Path))
		}
		if err == nil {
			usage.Config, err = encryption.Parse(content, question.Salt)
		}
		if err != nil {
			return usage, fmt.Errorf("cannot read %s: %w", source.Path, err)
		}
	}
	if question.Scan {
		err = n.WithEtcd(func(client *etcd.Client) error {
			return client.Scan(ctx, source.Prefix, func(key string, value []byte) {
				usage.Count(question.ResourceAt(strings.TrimPrefix(key, source.Prefix)), value)
			})
		})
	}
	return usage, err
}
