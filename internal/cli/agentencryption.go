package cli

import (
	"context"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/node/encryption"
	"slipway/internal/node/protocol"
)

func addEncryption(add adder) {
	add(protocol.CommandEncryptionUsage, cobra.NoArgs, given(func(ctx context.Context, question encryption.Question) error {
		a, err := agent.Open()
		if err != nil {
			return err
		}
		return answer(a.EncryptionUsage(ctx, question))
	}))
}
