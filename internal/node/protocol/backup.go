package protocol

import (
	"encoding/json"
	"fmt"
	"time"

	"slipway/internal/node/revision"
	"slipway/internal/sys/text"
)

// Briefing is what a control-plane node needs for its backups, and only the CLI has.
type Briefing struct {
	// Recipient is the public half of the cluster's key for backups.
	Recipient string          `json:"recipient"`
	State     json.RawMessage `json:"state"`
	Input     []byte          `json:"input,omitempty"`
	// Access changes when a key is rotated or a kubeconfig revoked. The next backup is then due at once.
	Access string `json:"access"`
	// Created is when the cluster was made. Older backups of its name are another cluster's.
	Created time.Time `json:"created,omitzero"`
}

// Digest names it. The State names the Input.
func (b Briefing) Digest() string { return revision.Hash(b.State) }

// Verification asks a control-plane node to start a backup. Its snapshot follows.
type Verification struct {
	Size int64 `json:"size"`
	// Encryption is the API server's config for the backup's keys. Without it, the node's own is used.
	Encryption []byte `json:"encryption,omitempty"`
}

// Census is what a throw-away control plane found in a backup.
type Census struct {
	Objects int64 `json:"objects"`
	Secrets int64 `json:"secrets"`
}

// Store is how one member's copy of etcd's data is.
type Store struct {
	// Size is that of its file, which is what counts against Quota. InUse leaves out the free pages.
	Size  int64 `json:"size"`
	InUse int64 `json:"inUse"`
	Quota int64 `json:"quota"`
	// Full is set while etcd's space alarm refuses all writes.
	Full bool `json:"full,omitempty"`
	// Corrupt is set if the member's data differs from that of the others.
	Corrupt bool `json:"corrupt,omitempty"`
}

// IsTight reports whether a number of bytes is near the quota.
func (s Store) IsTight(bytes int64) bool { return bytes > s.Quota/5*4 }

// Usage returns the size against the quota.
func (s Store) Usage() string {
	return fmt.Sprintf("%s of %s", text.Bytes(s.Size), text.Bytes(s.Quota))
}
