// Package effect is what a plan is made of: each thing that changes, as a value. Decisions read its typed fields, never its words.
package effect

import (
	"path"

	"slipway/internal/sys/diff"
)

// Kind is the sort of thing that an effect is on. It is empty for a file or a setting, about which nothing is decided.
type Kind string

// Object is one of Kubernetes, and Resource one of a cloud's stack. Claim stands for the data of a claim's volume,
// and Volumes for all those of a node that could not be listed. Remains are what a machine that is gone has left in the cluster.
const (
	Node     Kind = "node"
	Machine  Kind = "machine"
	Remains  Kind = "remains"
	Pod      Kind = "pod"
	Claim    Kind = "claim"
	Volumes  Kind = "volumes"
	Revision Kind = "revision"
	Object   Kind = "object"
	Resource Kind = "resource"
)

// Effect is one thing that changes. It never holds a secret.
type Effect struct {
	Op   diff.Op `json:"op"`
	Kind Kind    `json:"kind,omitempty"`
	// Type is that of an Object or a Resource, and for a Pod the directories that it loses.
	// Name has the namespace before it, if there is one.
	Type string `json:"type,omitempty"`
	Name string `json:"name,omitempty"`
	// Replaces is set for a Resource that may be made anew.
	Replaces bool `json:"replaces,omitempty"`
	OneWay   bool `json:"oneWay,omitempty"`
	// LosesData is set if the effect needs the user's consent to that.
	LosesData bool `json:"losesData,omitempty"`

	// What, Note and Diff are for people.
	What string   `json:"what"`
	Note string   `json:"note,omitempty"`
	Diff []string `json:"diff,omitempty"`
	// Nodes is set if the effect holds for only some of the step's nodes.
	Nodes []string `json:"nodes,omitempty"`
}

var nouns = map[Kind]string{Node: "node ", Machine: "machine ", Remains: "what is left of ", Pod: "pod ",
	Claim: "the data of claim ", Volumes: "any volume of ", Revision: "Revision "}

// On returns an effect on a named thing.
func On(kind Kind, op diff.Op, name, note string) Effect {
	return Effect{Op: op, Kind: kind, Name: name, What: nouns[kind] + name, Note: note}
}

// OnObject returns an effect on an object of Kubernetes. Its namespace may be empty.
func OnObject(op diff.Op, kind, namespace, name string) Effect {
	name = path.Join(namespace, name)
	return Effect{Op: op, Kind: Object, Type: kind, Name: name, What: kind + " " + name}
}

// OnResource returns an effect on a resource of a stack.
func OnResource(op diff.Op, resourceType, name string) Effect {
	return Effect{Op: op, Kind: Resource, Type: resourceType, Name: name, What: name, Note: resourceType}
}

// Final returns the effect as one that cannot be undone.
func (e Effect) Final() Effect {
	e.OneWay = true
	return e
}

// Loss returns the effect as one that takes data away.
func (e Effect) Loss() Effect {
	e.OneWay, e.LosesData = true, true
	return e
}

// IsOnSame reports whether two effects with a Kind are on one thing.
func (e Effect) IsOnSame(other Effect) bool {
	return e.Kind == other.Kind && e.Type == other.Type && e.Name == other.Name
}
