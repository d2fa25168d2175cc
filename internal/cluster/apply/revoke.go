package apply

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"slipway/internal/cluster/rollout"
	"slipway/internal/node/kubeobj"
	"slipway/internal/state"
)

// revokeNode ends what a removed worker's certificate can do. Kubernetes revokes no certificate, so the API refuses the
// name instead: it cannot register, renew or write. With no Node it gets no pod, and so reads no Secret.
// That takes a name that no successor uses. A control-plane node had the CAs' keys, so only a rotation helps there.
func (r *run) revokeNode(ctx context.Context, n node) error {
	leavesItsName := r.IsGrouped(n.Pool) || (r.KeptDir == "/" && !n.Stays)
	if r.Hosted || n.IsControlPlane() || !leavesItsName {
		return nil
	}
	// Its certificate may be from before the lifetime was shortened.
	lifetime := max(r.Applied().Kubernetes.CertificateLifetime.Or(0), 365*24*time.Hour)
	revocation := state.Revocation{Node: n.Name, Expires: time.Now().Add(lifetime)}
	if err := r.Update(func(record *state.Record) { record.Revoke(revocation) }); err != nil {
		return err
	}
	return r.refuseRevokedNodes(ctx)
}

// refuseRevokedNodes gives the API the state's list.
func (r *run) refuseRevokedNodes(ctx context.Context) error {
	r.revoking.Lock() // Of two removals at once, the later one must write last.
	defer r.revoking.Unlock()
	var users []string
	for _, name := range r.Record().RevokedNodes() {
		users = append(users, kubeobj.NodeUserPrefix+name)
	}
	if users == nil {
		return nil
	}
	refusal := kubeobj.Refusal{Name: "slipway-removed-nodes", Group: "*", Resource: "*/*", Operation: "*",
		Message: "this node was removed from the cluster"}
	for some := range slices.Chunk(users, 500) { // An expression's length is limited.
		list, _ := json.Marshal(some) // Strings always encode.
		refusal.When = append(refusal.When, "request.userInfo.username in "+string(list))
	}
	return rollout.Each(refusal.Objects(), r.applyObject(ctx))
}
