package encryption

import (
	"bytes"
	"slices"
	"strings"

	"slipway/internal/node/keyring"
)

// Question is what the CLI asks a control-plane node.
type Question struct {
	Salt string `json:"salt"`
	// Scan asks for Stored too, which is the same on every member.
	Scan bool `json:"scan,omitempty"`
	// Groups has the API group of each built-in resource, which etcd's paths leave out.
	Groups map[string]string `json:"groups,omitempty"`
}

// Usage is the node's answer.
type Usage struct {
	// Config is the one in force on the node.
	Config Config   `json:"config,omitempty"`
	Stored []Stored `json:"stored,omitempty"`
}

// Stored counts the objects of one resource that etcd holds under one key.
type Stored struct {
	Resource string  `json:"resource"`
	Key      KeyName `json:"key"`
	Count    int     `json:"count"`
}

// Count adds one value of etcd. It ignores one of no resource.
func (u *Usage) Count(resource string, value []byte) {
	if resource == "" {
		return
	}
	u.add(Stored{Resource: resource, Key: keyOf(value, u.Config.keysOf(resource)), Count: 1})
}

func (u *Usage) add(more Stored) {
	if i := slices.IndexFunc(u.Stored, func(s Stored) bool { return s.Resource == more.Resource && s.Key == more.Key }); i >= 0 {
		u.Stored[i].Count += more.Count
	} else {
		u.Stored = append(u.Stored, more)
	}
}

// keyOf reads k8s:enc:PROVIDER:VERSION:NAME:. A name may hold colons, so the known ones come first.
func keyOf(value []byte, known []Key) KeyName {
	rest, isEncrypted := bytes.CutPrefix(value, []byte("k8s:enc:"))
	if !isEncrypted {
		return KeyName{}
	}
	var longest KeyName
	for _, key := range known {
		if len(key.Name) > len(longest.Name) && bytes.HasPrefix(rest, []byte(key.Provider+":"+key.Name+":")) {
			longest = key.KeyName
		}
	}
	if longest.Name != "" {
		return longest
	}
	parts := bytes.SplitN(rest, []byte(":"), 4)
	if len(parts) < 4 {
		return KeyName{Provider: "unknown"}
	}
	return KeyName{string(parts[0]) + ":" + string(parts[1]), string(parts[2])}
}

// oddDirs are the directories of etcd that are not named after their resource.
// Those with none are the API server's own records, which are never encrypted.
var oddDirs = map[string]string{
	"minions/": "nodes", "controllers/": "replicationcontrollers", "ingress/": "ingresses.networking.k8s.io",
	"services/specs/": "services", "services/endpoints/": "endpoints",
	"masterleases/": "", "peerserverleases/": "", "ranges/": "",
}

// ResourceAt names the resource at a path of etcd as a config would. The path is without the API server's prefix.
func (q Question) ResourceAt(path string) string {
	for dir, resource := range oddDirs {
		if strings.HasPrefix(path, dir) {
			return resource
		}
	}
	first, rest, isDir := strings.Cut(path, "/")
	if !isDir {
		return ""
	}
	if strings.Contains(first, ".") { // The group of a custom resource.
		resource, _, _ := strings.Cut(rest, "/")
		return resource + "." + first
	}
	if group := q.Groups[first]; group != "" {
		return first + "." + group
	}
	return first
}

// Decrypted returns how things will be once nothing is left under Slipway's own keys.
func (u Usage) Decrypted() (after Usage) {
	isOwn := func(key KeyName) bool { return strings.HasPrefix(key.Name, keyring.EncryptionName) }
	if !slices.ContainsFunc(u.Config.keysOf("secrets"), func(key Key) bool { return isOwn(key.KeyName) }) {
		return u
	}
	for _, stored := range u.Stored {
		if isOwn(stored.Key) {
			stored.Key = KeyName{}
		}
		after.add(stored)
	}
	return after
}

// Outdated counts the objects of a resource that are not stored as they would be written now.
func (u Usage) Outdated(resource string) (count int) {
	for _, stored := range u.Stored {
		if stored.Resource == resource && stored.Key != u.Config.keysOf(resource)[0].KeyName {
			count += stored.Count
		}
	}
	return count
}
