// Package resolve does all the reading that a spec asks for, so that compiling
// it needs none.
package resolve

import (
	"context"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
)

// Outside supplies what is in no file. It is nil when working offline.
type Outside interface {
	// Object reads a Secret or a ConfigMap of the running cluster.
	Object(ctx context.Context, key spec.ObjectKey) (map[string][]byte, error)
	// Pin fills in the current version of a value in AWS.
	Pin(ctx context.Context, remote revision.Remote) (revision.Remote, error)
	// Read returns a value in AWS.
	Read(ctx context.Context, remote revision.Remote) ([]byte, error)
}

type resolver struct {
	ctx      context.Context
	input    *spec.Input
	outside  Outside
	recorder *Recorder
	problems *problem.List
	objects  map[spec.ObjectKey]fetched
}

type fetched struct {
	values map[string][]byte
	err    error
}

// Reader reads for one input. Outside may be nil.
type Reader struct {
	Input    *spec.Input
	Outside  Outside
	Recorder *Recorder
}

func (reader Reader) resolver(ctx context.Context, problems *problem.List) *resolver {
	return &resolver{ctx, reader.Input, reader.Outside, reader.Recorder, problems, map[spec.ObjectKey]fetched{}}
}

// Resolve fills in every Value of the input.
func (reader Reader) Resolve(ctx context.Context, problems *problem.List) {
	r, input := reader.resolver(ctx, problems), reader.Input
	for _, block := range input.Blocks() {
		r.node(block)
	}
	for _, component := range input.Cluster.Spec.ControlPlane.Components() {
		for i := range component.Files {
			r.body(&component.Files[i].Body)
		}
	}
	registry := &input.Cluster.Spec.Registry
	ca, login := spec.Body{From: registry.CA}, spec.Body{From: registry.Credentials}
	r.text(&ca, registry.At.Field("ca"))
	r.text(&login, registry.At.Field("credentials"))
	registry.CAValue, registry.Login = ca.Value, login.Value
	r.backupLogin()
	for _, addon := range input.Cluster.Spec.Addons {
		for i := 0; addon.Helm != nil && i < len(addon.Helm.ValuesFrom); i++ {
			r.valuesSource(&addon.Helm.ValuesFrom[i])
		}
	}
}

// ResolveBackupLogin is Resolve for that value alone.
func (reader Reader) ResolveBackupLogin(ctx context.Context, problems *problem.List) {
	reader.resolver(ctx, problems).backupLogin()
}

func (r *resolver) backupLogin() {
	if backup := r.input.Cluster.Spec.Backup; backup != nil {
		login := spec.Body{From: backup.Credentials}
		r.text(&login, backup.At.Field("credentials"))
		backup.Login = login.Value
	}
}

func (r *resolver) node(node *spec.Node) {
	for i := range node.Files {
		r.body(&node.Files[i].Body)
	}
	if proxy := node.Proxy; proxy != nil {
		login := spec.Body{From: proxy.Credentials}
		r.text(&login, proxy.At.Field("credentials"))
		proxy.Login = login.Value
	}
	if node.UnitsDir != "" {
		node.Units = spec.OverlayUnits(r.unitsDir(node), node.Units)
	}
	for i := range node.Units {
		unit := &node.Units[i]
		r.text(&unit.Body, unit.At)
		for j := range unit.DropIns {
			r.text(&unit.DropIns[j].Body, unit.DropIns[j].At)
		}
	}
	for i := range node.UserData {
		r.text(&node.UserData[i].Body, node.UserData[i].At)
	}
	for i := range node.Hooks {
		hook := &node.Hooks[i]
		script := spec.Body{Content: hook.Script, From: hook.From}
		r.text(&script, hook.At)
		hook.Value = script.Value
		for j := range hook.EnvFrom {
			r.variables(&hook.EnvFrom[j])
		}
	}
}
