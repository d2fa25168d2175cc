// Package cluster does what the commands ask: it observes a cluster, plans a
// change and makes it.
package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"slipway/internal/aws/bootstore"
	"slipway/internal/config/spec"
	"slipway/internal/kube"
	"slipway/internal/provider"
	"slipway/internal/provider/local"
	"slipway/internal/provider/ssh"
	"slipway/internal/state"
)

// Reporter is told how the work goes. It must be safe for concurrent use.
type Reporter interface {
	// Progress says what a subject, such as a node, is doing now.
	Progress(subject, message string)
	// Done ends a subject's work; with no message, in silence.
	Done(subject, message string)
	Warn(message string)
}

// Cluster is one cluster, which may not exist yet.
type Cluster struct {
	store    state.Store
	record   *state.Record
	exists   bool
	provider provider.Provider
	// cloud is the provider, and depot is of use, only on aws and eks.
	cloud    provider.Cloud
	depot    bootstore.Store
	reporter Reporter
	// applied is the last applied spec; for a new cluster, the given one.
	applied *spec.ClusterSpec

	saving     sync.Mutex
	connecting sync.Mutex
	client     *kube.Client
}

// Locate returns the store of a cluster; see state.OpenRoot.
func Locate(ctx context.Context, name, location, region string) (state.Store, error) {
	root, err := state.OpenRoot(ctx, location, region)
	if err != nil {
		return state.Store{}, err
	}
	return root.Store(name)
}

// Open opens a cluster. Without a spec it must exist.
func Open(ctx context.Context, store state.Store, given *spec.Cluster, reporter Reporter) (*Cluster, error) {
	record, err := store.Load()
	if errors.Is(err, state.ErrNotFound) && given != nil {
		return open(ctx, store, state.NewRecord(given.Metadata.Name), given, reporter)
	} else if err != nil {
		return nil, err
	}
	c, err := open(ctx, store, record, given, reporter)
	if err == nil {
		c.exists = true
	}
	return c, err
}

func open(ctx context.Context, store state.Store, record *state.Record, given *spec.Cluster, reporter Reporter) (c *Cluster, err error) {
	c = &Cluster{store: store, record: record, reporter: reporter}
	if record.Spec == nil {
		if record.Spec, err = storable(&given.Spec); err != nil {
			return nil, err
		}
	}
	if err := json.Unmarshal(record.Spec, &c.applied); err != nil {
		return nil, fmt.Errorf("the state in %s is damaged: %w", store, err)
	}
	// The given spec says how to reach the machines now, unless it would reach other ones.
	access := c.applied
	if given != nil && given.Spec.Provider.Name() == c.applied.Provider.Name() {
		access = located(&given.Spec)
	}
	about := provider.Cluster{Name: record.Name, UID: record.UID, Memory: record.Provider, Warn: reporter.Warn,
		Progress: func(message string) { reporter.Progress(record.Name, message) },
		Remember: func(memory any) error {
			data, err := json.Marshal(memory)
			return errors.Join(err, c.update(func(r *state.Record) { r.Provider = data }))
		}}
	switch {
	case access.Provider.Cloud() != nil:
		err = c.openCloud(ctx, about, access)
	case access.Provider.SSH != nil:
		c.provider, err = ssh.New(about, access)
	default:
		c.provider, err = local.New(ctx, about, *access.Provider.Local)
	}
	return c, err
}

// Name returns the cluster's name.
func (c *Cluster) Name() string { return c.record.Name }

// Store returns where its state is.
func (c *Cluster) Store() state.Store { return c.store }

// Exists reports whether the cluster has state.
func (c *Cluster) Exists() bool { return c.exists }

func (c *Cluster) update(change func(*state.Record)) error {
	c.saving.Lock()
	defer c.saving.Unlock()
	change(c.record)
	return c.store.Save(c.record)
}

// located returns a copy whose paths hold from any directory.
func located(given *spec.ClusterSpec) *spec.ClusterSpec {
	absolute := func(path string) string {
		if path != "" {
			path, _ = filepath.Abs(spec.LocalPath(given.At, path))
		}
		return path
	}
	s := *given
	s.Artifacts.Bundle = absolute(s.Artifacts.Bundle)
	for _, cloud := range []**spec.AWS{&s.Provider.AWS, &s.Provider.EKS} {
		if *cloud != nil && (*cloud).Bastion != nil {
			bastion := *(*cloud).Bastion
			bastion.IdentityFile, bastion.KnownHostsFile = absolute(bastion.IdentityFile), absolute(bastion.KnownHostsFile)
			*cloud = new(**cloud)
			(*cloud).Bastion = &bastion
		}
	}
	if s.Provider.SSH != nil {
		s.Provider.SSH = new(*s.Provider.SSH)
		s.Provider.SSH.IdentityFile, s.Provider.SSH.KnownHostsFile = absolute(s.Provider.SSH.IdentityFile), absolute(s.Provider.SSH.KnownHostsFile)
	}
	return &s
}

func storable(given *spec.ClusterSpec) (json.RawMessage, error) { return json.Marshal(located(given)) }
