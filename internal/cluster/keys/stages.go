package keys

import (
	"fmt"
	"maps"
	"slices"

	"slipway/internal/cluster/live"
	"slipway/internal/config"
	"slipway/internal/node/keyring"
	"slipway/internal/pki"
)

// NextStage returns the Ring of the next stage, or with back of the one before. It adds to keys what a first stage needs.
func NextStage(keys pki.Keys, kind keyring.Kind, rings keyring.Keyring, back bool) (keyring.Ring, error) {
	ring := rings[kind]
	switch {
	case back:
		return ring.Back(), nil
	case ring.IsRotating():
		return ring.Forward(), nil
	case !rings.Has(kind):
		ring = keys.Adopt(kind)
	}
	next, err := keys.Successor(kind, ring)
	ring.Next = &next
	return ring, err
}

// Warnings names the rotations that have begun and not ended.
func Warnings(rings keyring.Keyring) (warnings []string) {
	for _, kind := range slices.Sorted(maps.Keys(rings)) {
		if rings[kind].IsRotating() {
			warnings = append(warnings, fmt.Sprintf("the old %s key is still trusted; finish with slipway rotate %[1]s, or go back with --undo", kind))
		}
	}
	return warnings
}

// ForSuccessor returns the target for a member that is replaced outside an apply. While Slipway's encryption is half on or
// half off, that only reads with the key: it can then read what any peer has written, and any peer what it writes.
func ForSuccessor(target *config.Target, seen *live.Cluster) *config.Target {
	wanted := target.Keyring[keyring.Encryption]
	rings := []keyring.Ring{wanted, seen.Record.Keyring[keyring.Encryption]}
	for _, n := range seen.Nodes.ControlPlane() {
		rings = append(rings, n.Seen.Revision.Keys[keyring.Encryption])
	}
	isWriting := func(ring keyring.Ring) bool { return ring.Current.ID != "" && !ring.Plain }
	i := slices.IndexFunc(rings, func(ring keyring.Ring) bool { return ring.Current.ID != "" })
	if i < 0 || !slices.ContainsFunc(rings, func(ring keyring.Ring) bool { return !isWriting(ring) }) {
		return target
	}
	rings[i].Plain = true
	return target.WithKeys(target.Keyring.With(keyring.Encryption, rings[i]))
}
