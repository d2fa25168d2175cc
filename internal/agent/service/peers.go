package service

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"sync/atomic"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/netpolicy"
	"slipway/internal/agent/network"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/nudge"
)

// followPeers keeps the node's routes, and its list of API servers, up to date.
func (s *service) followPeers(ctx context.Context, client *kube.Client) {
	var latest atomic.Pointer[core.ConfigMap]
	changed, admit := s.Machine.NetworkRestored, netpolicy.AwaitFirewall(ctx, client)
	configMaps := client.Core.ConfigMaps(protocol.Namespace)
	go kube.Follow(ctx, configMaps, protocol.PeersConfigMap, logWatch("the peers"), func(all map[string]*core.ConfigMap, _ *core.ConfigMap) {
		if peers := all[protocol.PeersConfigMap]; peers != nil {
			latest.Store(peers)
			changed.Send()
		}
	})
	reconcile(ctx, changed, "setting up the pod network", func() error {
		peers, r := latest.Load(), s.revision.Load()
		if peers == nil || r.ID == "" {
			return errNotYet
		}
		view := network.View{Ranges: r.Network, Admit: admit}
		var controlPlane []string
		for name, text := range peers.Data {
			var peer protocol.Peer
			if json.Unmarshal([]byte(text), &peer) != nil {
				continue
			}
			if peer.ControlPlane {
				controlPlane = append(controlPlane, peer.Address)
			}
			if name == s.Identity.Name {
				view.Self = peer
			} else {
				view.Others = append(view.Others, peer)
			}
		}
		view.Self.Address = s.Identity.Address
		return errors.Join(s.Machine.FollowControlPlane(controlPlane), network.Ensure(view))
	})
}

// keepPeers sums the Nodes up in one ConfigMap. Every control-plane node does
// so; they see the same changes, and so agree.
func keepPeers(ctx context.Context, admin *kube.Client) {
	var latest atomic.Pointer[map[string]string]
	changed := nudge.New()
	known := map[string]string{}
	go kube.Follow(ctx, admin.Core.Nodes(), "", logWatch("Nodes"), func(nodes map[string]*core.Node, node *core.Node) {
		if node != nil && nodes[node.Name] != nil && known[node.Name] == describePeer(node) {
			return
		}
		known = map[string]string{}
		for name, node := range nodes {
			known[name] = describePeer(node)
		}
		latest.Store(new(maps.Clone(known)))
		changed.Send()
	})
	configMaps := admin.Core.ConfigMaps(protocol.Namespace)
	reconcile(ctx, changed, "publishing the peers", func() error {
		peers := latest.Load()
		if peers == nil {
			return errNotYet
		}
		stored, err := configMaps.Get(ctx, protocol.PeersConfigMap, meta.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = configMaps.Create(ctx, &core.ConfigMap{ObjectMeta: meta.ObjectMeta{Name: protocol.PeersConfigMap}, Data: *peers}, meta.CreateOptions{})
		} else if err == nil && !maps.Equal(stored.Data, *peers) {
			stored.Data = *peers
			_, err = configMaps.Update(ctx, stored, meta.UpdateOptions{})
		}
		return err
	})
}

func describePeer(node *core.Node) string {
	// A node cannot give itself this label.
	_, isControlPlane := node.Labels[protocol.ControlPlaneRole]
	peer := protocol.Peer{PodCIDR: node.Spec.PodCIDR, ControlPlane: isControlPlane}
	for _, address := range node.Status.Addresses {
		if address.Type == core.NodeInternalIP && peer.Address == "" {
			peer.Address = address.Address
		}
	}
	text, _ := json.Marshal(peer) // Plain data.
	return string(text)
}
