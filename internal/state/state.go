// Package state keeps what Slipway must remember of a cluster: its keys, what
// was last applied, and a lock.
package state

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"slipway/internal/node/kubenode"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// Format is the version of the stored state.
const Format = 1

// Record is all of a cluster's state but its keys.
type Record struct {
	Format  int    `json:"format"`
	Slipway string `json:"slipway"`
	Name    string `json:"name"`
	UID     string `json:"uid"`
	// DigestKey keys the digests that stand for secrets in Revisions.
	DigestKey  string              `json:"digestKey"`
	Kubernetes versions.Kubernetes `json:"kubernetes"`
	// Spec is the last spec that apply began with. It holds no secret value.
	Spec json.RawMessage `json:"spec"`
	// Provider is what the provider chose, such as addresses.
	Provider json.RawMessage `json:"provider,omitempty"`
	// Founder is the node that was told to start the cluster, and Founded
	// whether it has. After that no node ever starts an etcd of its own.
	Founder string `json:"founder,omitempty"`
	Founded bool   `json:"founded,omitempty"`
	// CoreAddons is the digest of the DNS and proxy settings in force.
	CoreAddons string `json:"coreAddons,omitempty"`
	// DNSSpread is set once CoreDNS has been spread over the nodes and given its budget.
	DNSSpread bool `json:"dnsSpread,omitempty"`
	// Objects are those that Slipway created, and so may prune.
	Objects []Object `json:"objects,omitempty"`
	// Adopted are the add-ons' objects that were there before. They are never pruned.
	Adopted []Object `json:"adopted,omitempty"`
	// AWSAuth lists the ARNs whose entries in the aws-auth ConfigMap are Slipway's.
	AWSAuth []string `json:"awsAuth,omitempty"`
	// Agents holds, by architecture, the digest of the agent that new instances fetch.
	Agents map[string]string `json:"agents,omitempty"`
	// Pools is what the last apply that ended well made of each pool.
	Pools map[string]Pool `json:"pools,omitempty"`
	// Unfinished is set from when an apply adds nodes until it has ended well.
	Unfinished bool `json:"unfinished,omitempty"`
	// Restoring keeps an apply from taking an interrupted restore for a new cluster.
	Restoring bool `json:"restoring,omitempty"`
}

// Pool is what it takes to replace a node without the spec. The Revision
// itself, which holds secrets, is in the cluster.
type Pool struct {
	Revision     string         `json:"revision"`
	UserData     []byte         `json:"userData,omitempty"`
	DrainTimeout time.Duration  `json:"drainTimeout"`
	Marks        kubenode.Marks `json:"marks"`
}

// Object names a Kubernetes object that an add-on brought.
type Object struct {
	Addon      string `json:"addon"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// NewRecord starts the state of a cluster that does not exist yet.
func NewRecord(name string) *Record {
	return &Record{Name: name, UID: revision.Hash(rand.Text()), DigestKey: rand.Text()}
}

// ParseRecord reads a stored record; source names it in errors.
func ParseRecord(source string, data []byte) (*Record, error) {
	return parseRecord(source, data, versions.Slipway())
}

func parseRecord(source string, data []byte, release string) (*Record, error) {
	var record Record
	if err := decode(source, data, &record); err != nil {
		return nil, err
	}
	if versions.IsOlder(release, record.Slipway) {
		return nil, fmt.Errorf("%s was written by Slipway %s, but this is %s; use a newer Slipway", source, record.Slipway, release)
	}
	return &record, nil
}

// decode checks the format first, as a later one may not fit the target at all.
func decode(source string, data []byte, target any) error {
	var header struct{ Format int }
	if err := json.Unmarshal(data, &header); err != nil {
		return fmt.Errorf("%s is damaged: %w", source, err)
	}
	if err := revision.CheckFormat(source, header.Format, Format); err != nil {
		return err
	}
	if err := json.Unmarshal(data, target); err != nil {
		return fmt.Errorf("%s is damaged: %w", source, err)
	}
	return nil
}
