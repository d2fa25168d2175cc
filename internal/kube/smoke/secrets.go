package smoke

import (
	"context"
	"fmt"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/kube"
)

// Secrets has the API server decrypt every stored Secret. The selector matches
// none, so none is sent.
func Secrets(ctx context.Context, client *kube.Client) error {
	if _, err := client.Core.Secrets(meta.NamespaceAll).List(ctx, meta.ListOptions{LabelSelector: Label}); err != nil {
		return fmt.Errorf("stored Secrets cannot be read: %w", err)
	}
	return nil
}
