package agent

import (
	"context"
	"fmt"
	"os"
	"strings"

	"slipway/internal/agent/etcd"
	"slipway/internal/node/encryption"
)

// EncryptionUsage says which keys this node's API server has, and what etcd holds under each.
func (a *Agent) EncryptionUsage(ctx context.Context, question encryption.Question) (usage encryption.Usage, err error) {
	ledger, err := a.engine.Ledger()
	if err != nil {
		return usage, err
	}
	source, err := encryption.SourceOf(ledger.Current)
	if err != nil {
		return usage, err
	}
	if source.Path != "" {
		content := source.File.Content
		if len(content) == 0 {
			content, err = os.ReadFile(source.Path)
		}
		if err == nil {
			usage.Config, err = encryption.Parse(content, question.Salt)
		}
		if err != nil {
			return usage, fmt.Errorf("cannot read %s: %w", source.Path, err)
		}
	}
	if question.Scan {
		err = a.WithEtcd(func(client *etcd.Client) error {
			return client.Scan(ctx, source.Prefix, func(key string, value []byte) { usage.Count(strings.TrimPrefix(key, source.Prefix), value) })
		})
	}
	return usage, err
}
