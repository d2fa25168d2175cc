package ec2

import (
	"context"
	"log"
	"maps"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// claimNode makes a member's Node name this instance. etcd's data may have outlived the one that it names, and the
// cloud controller would delete it when it is next NotReady. That field cannot change, so the Node is made anew.
func claimNode(ctx context.Context, identity protocol.Identity, admin *kube.Client) {
	nodes := admin.Core.Nodes()
	var successor *core.Node
	for ok := identity.ProviderID != ""; ok; ok = retry.Sleep(ctx, 200*time.Millisecond) {
		node, err := nodes.Get(ctx, identity.Name, meta.GetOptions{})
		switch {
		case err == nil && node.Spec.ProviderID == identity.ProviderID:
			return
		case err == nil:
			log.Printf("the Node names %s, which is gone; making it anew", node.Spec.ProviderID)
			kept := meta.ObjectMeta{Name: node.Name, Labels: node.Labels, Annotations: node.Annotations}
			successor = &core.Node{ObjectMeta: kept, Spec: node.Spec, Status: node.Status}
			successor.Spec.ProviderID = identity.ProviderID
			maps.Copy(successor.Labels, identity.Labels)
			err = nodes.Delete(ctx, node.Name, meta.DeleteOptions{Preconditions: &meta.Preconditions{ResourceVersion: &node.ResourceVersion}})
		}
		if successor != nil && (err == nil || apierrors.IsNotFound(err)) {
			_, _ = nodes.Create(ctx, successor, meta.CreateOptions{FieldManager: kube.FieldManager}) // The next round sees how that went.
		}
	}
}
