package keys

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/cluster/addon"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/kube"
	"slipway/internal/node/encryption"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/retry"
)

const secretsSubject = "stored Secrets"

// RewriteSecrets stores each anew, and has the members of etcd drop the older versions.
func (k *Keeper) RewriteSecrets(ctx context.Context, members live.Nodes) error {
	defer k.Done(secretsSubject, "")
	k.Progress(secretsSubject, "rewriting")
	if err := k.rewriteEach(ctx); err != nil {
		return err
	}
	// A key goes only on etcd's own word that nothing needs it.
	usage, err := k.Agent(members[0].Machine).EncryptionUsage(ctx, withGroups(encryption.Question{Salt: rand.Text(), Scan: true}))
	if err != nil {
		return fmt.Errorf("%s: %w", members[0].Name, err)
	}
	if left := usage.Outdated("secrets"); left > 0 {
		return fmt.Errorf("etcd still holds %s as they were; run the command again", plan.Count(left, "Secret"))
	}
	for _, n := range members {
		k.Progress(secretsSubject, "rewriting etcd's file on "+n.Name)
		if err := k.Agent(n.Machine).ScrubEtcd(ctx); err != nil {
			return fmt.Errorf("etcd on %s keeps its older versions: %w", n.Name, err)
		}
	}
	return nil
}

// rewriteEach writes each Secret as it is. The API server stores it only if it would now store it in another way.
func (k *Keeper) rewriteEach(ctx context.Context) error {
	for options := (meta.ListOptions{Limit: 200}); ; {
		var page *core.SecretList
		if err := k.WithAPI(ctx, func(ctx context.Context, api *kube.Client) (err error) {
			page, err = api.Core.Secrets(meta.NamespaceAll).List(ctx, options)
			// What was written since the first page is stored rightly, so the rest may come from a later moment.
			if status, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus && apierrors.IsResourceExpired(err) {
				options.Continue = status.ErrStatus.Continue
			}
			return err
		}); err != nil {
			return err
		}
		if err := rollout.Each(page.Items, func(secret core.Secret) error { return k.rewrite(ctx, &secret) }); err != nil || page.Continue == "" {
			return err
		}
		options.Continue = page.Continue
	}
}

func (k *Keeper) rewrite(ctx context.Context, secret *core.Secret) error {
	return k.WithAPI(ctx, func(ctx context.Context, api *kube.Client) error {
		_, err := api.Core.Secrets(secret.Namespace).Update(ctx, secret, meta.UpdateOptions{FieldManager: kube.FieldManager})
		switch {
		case err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err): // Somebody else has written it.
			return nil
		case kube.IsPassing(err):
			return err
		default:
			return retry.Final(addon.Refusal(kubeobj.Reference("v1", "Secret", secret.Namespace, secret.Name), err))
		}
	})
}
