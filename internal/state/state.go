// Package state keeps what Slipway must remember of a cluster: its keys, what
// was last applied, and a lock.
package state

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/migrate"
	"slipway/internal/node/keyring"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/stored"
	"slipway/internal/node/versions"
	"slipway/internal/seal"
)

// Format is the version of the stored state.
const Format = 2

// Record is all of a cluster's state but its keys.
type Record struct {
	Format  int    `json:"format"`
	Slipway string `json:"slipway"`
	Name    string `json:"name"`
	UID     string `json:"uid"`
	// Created is zero for a cluster that 0.1 or 0.2 made.
	Created time.Time `json:"created,omitzero"`
	// DigestKey keys the digests that stand for secrets in Revisions.
	DigestKey  string              `json:"digestKey"`
	Kubernetes versions.Kubernetes `json:"kubernetes"`
	Defaults   versions.Defaults   `json:"defaults,omitempty"`
	// Etcd is the tag of its image. 0.1 did not note it.
	Etcd string `json:"etcd,omitempty"`
	// Spec is that of the last apply that ended well, or of the first one. It holds no secret value.
	Spec json.RawMessage `json:"spec"`
	// Input names the recording of what that apply read. 0.1 made none.
	Input string `json:"input,omitempty"`
	// CA, TokenKey and OrderKey are the public halves of keys, for those who may not read keys.json.
	CA       []byte             `json:"ca,omitempty"`
	OrderKey protocol.PublicKey `json:"orderKey,omitempty"`
	TokenKey []byte             `json:"tokenKey,omitempty"`
	// BackupKey is the public half of the key to which backups are encrypted.
	BackupKey string `json:"backupKey,omitempty"`
	// Revoked lists the kubeconfigs and removed workers that a restore must not let in again, until their certificates run out.
	Revoked []Revocation `json:"revoked,omitempty"`
	// Keyring is the last stage that every node has taken.
	Keyring keyring.Keyring `json:"keyring,omitempty"`
	// Seal is what keys.json is encrypted to.
	Seal seal.To `json:"seal,omitzero"`
	// Provider is what the provider chose, such as addresses.
	Provider json.RawMessage `json:"provider,omitempty"`
	// Founder is the node that was told to start the cluster, and Founded
	// whether it has. After that no node ever starts an etcd of its own.
	Founder string `json:"founder,omitempty"`
	Founded bool   `json:"founded,omitempty"`
	// CoreAddons is the digest of the DNS and proxy settings in force.
	CoreAddons string `json:"coreAddons,omitempty"`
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
	// Operation is the command that is under way, or was interrupted. Suspended holds those that had not ended when it began.
	Operation *Operation  `json:"operation,omitempty"`
	Suspended []Operation `json:"suspended,omitempty"`
	// Sequence is above the number of every order that was given with this state. Zero says nothing.
	Sequence int64 `json:"sequence,omitempty"`
}

// Clone returns a copy whose lists and maps can be changed.
func (r Record) Clone() Record {
	r.Objects, r.Adopted, r.AWSAuth = slices.Clone(r.Objects), slices.Clone(r.Adopted), slices.Clone(r.AWSAuth)
	r.Agents, r.Pools = maps.Clone(r.Agents), maps.Clone(r.Pools)
	r.setOperations(r.Operations())
	return r
}

// Revocation names either the binding of a kubeconfig, or a worker that was removed.
type Revocation struct {
	Binding string    `json:"binding,omitempty"`
	Node    string    `json:"node,omitempty"`
	Expires time.Time `json:"expires"`
}

// Revoke notes revocations, and forgets those whose certificates have long run out.
func (r *Record) Revoke(more ...Revocation) {
	var all []Revocation
	for _, each := range slices.Concat(r.Revoked, more) {
		isSame := func(other Revocation) bool { return other.Binding == each.Binding && other.Node == each.Node }
		if time.Since(each.Expires) < 24*time.Hour && !slices.ContainsFunc(all, isSame) {
			all = append(all, each)
		}
	}
	r.Revoked = all
}

// RevokedNodes lists the removed workers whose certificates may still be valid. No machine takes such a name.
func (r Record) RevokedNodes() (names []string) {
	for _, each := range r.Revoked {
		if each.Node != "" {
			names = append(names, each.Node)
		}
	}
	return names
}

// Pool is what it takes to replace a node without the spec. The Revision
// itself, which holds secrets, is in the cluster.
type Pool struct {
	Revision     string        `json:"revision"`
	UserData     []byte        `json:"userData,omitempty"`
	DrainTimeout time.Duration `json:"drainTimeout"`
	Marks        kubeobj.Marks `json:"marks"`
	// Image is the AMI that a pool of Karpenter's keeps, and ImageParameter how it was found.
	Image          string `json:"image,omitempty"`
	ImageParameter string `json:"imageParameter,omitempty"`
}

// Object names a Kubernetes object that an add-on brought.
type Object struct {
	Addon      string `json:"addon"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Hook marks what a chart's hook has left behind.
	Hook bool `json:"hook,omitempty"`
}

// ObjectOf names an add-on's object.
func ObjectOf(addon string, object *unstructured.Unstructured) Object {
	return Object{Addon: addon, APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Reference returns an object that has only what names it.
func (o Object) Reference() *unstructured.Unstructured {
	return kubeobj.Reference(o.APIVersion, o.Kind, o.Namespace, o.Name)
}

// Matches reports whether a manifest's object is a recorded one, in whichever API version. Only an
// object of the whole cluster is recorded with no namespace, whichever one its manifest may name.
func (o Object) Matches(recorded Object) bool {
	return path.Dir(o.APIVersion) == path.Dir(recorded.APIVersion) && o.Kind == recorded.Kind && o.Name == recorded.Name &&
		(recorded.Namespace == "" || recorded.Namespace == cmp.Or(o.Namespace, meta.NamespaceDefault))
}

// NewRecord starts the state of a cluster that does not exist yet.
func NewRecord(name string) *Record {
	return &Record{Name: name, UID: revision.Hash(rand.Text()), Created: time.Now().UTC().Truncate(time.Second),
		DigestKey: rand.Text(), Defaults: versions.NewestDefaults, Sequence: migrate.FirstSequence}
}

// ParseRecord reads a stored record; source names it in errors.
func ParseRecord(source string, data []byte) (*Record, error) {
	return parseRecord(source, data, versions.Slipway())
}

func parseRecord(source string, data []byte, release string) (*Record, error) {
	var header struct {
		Format  int
		Slipway string
	}
	if err := stored.Decode(source, data, Format, &header); err != nil {
		return nil, err
	}
	if versions.IsOlder(release, header.Slipway) {
		return nil, fmt.Errorf("%s was written by Slipway %s, but this is %s; use a newer Slipway", source, header.Slipway, release)
	}
	if header.Format == 1 {
		var err error
		if data, err = migrate.StateFromFormat1(data); err != nil {
			return nil, fmt.Errorf("%s %w: %w", source, stored.ErrDamaged, err)
		}
	}
	var record Record
	if err := stored.Decode(source, data, Format, &record); err != nil {
		return nil, err
	}
	return &record, nil
}
