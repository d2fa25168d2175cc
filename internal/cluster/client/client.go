// Package client reaches one cluster: its state, its machines, their agents and its API.
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"filippo.io/age"

	"slipway/internal/artifact"
	"slipway/internal/backup"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/spec"
	"slipway/internal/kube"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
	"slipway/internal/provider"
	"slipway/internal/seal"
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

// Store keeps a cluster's state. state.Store is one.
type Store interface {
	fmt.Stringer
	Load() (*state.Record, error)
	Save(*state.Record) error
	Keys() (pki.Keys, error)
	SaveKeys(pki.Keys, seal.To) error
	Backups() ([]backup.Copy, error)
	KeepSnapshot(name string, write func(path string) error) (where string, err error)
	KeepKey(ctx context.Context, snapshot string, keys []byte, to seal.To) error
	KeptKeys(ctx context.Context) ([]age.Identity, error)
	Remove() error
	Paths() map[string]string
	RememberPaths(map[string]string)
	Holder() string
	History() (state.History, error)
	SaveHistory(state.History) error
	Input(id string) ([]byte, error)
	SaveInput(id string, data []byte) error
	PruneInputs(keep []string) error
}

// Options say where a cluster is.
type Options struct {
	Store    Store
	Provider provider.Opener
	Reporter Reporter
}

// Client is safe for concurrent use.
type Client struct {
	Reporter
	live.Traits
	Name    string
	Store   Store
	Backend provider.Backend

	mu      sync.Mutex
	record  state.Record
	exists  bool
	applied *spec.ClusterSpec

	connecting sync.Mutex
	api        *kube.Client

	keys   keyCache
	agents agentCache
}

// New returns the client of the cluster with that record, which is stored if the cluster exists.
// given may be nil if the record has a spec.
func New(ctx context.Context, options Options, record state.Record, exists bool, given *spec.Cluster) (*Client, error) {
	c := &Client{Reporter: options.Reporter, Name: record.Name, Store: options.Store, record: record, exists: exists}
	c.agents.byArch = map[string]artifact.File{}
	var err error
	if record.Spec == nil {
		if c.record.Spec, err = json.Marshal(given.Spec.Portable()); err != nil {
			return nil, err
		}
	}
	if err := json.Unmarshal(c.record.Spec, &c.applied); err != nil {
		return nil, fmt.Errorf("the state in %s is damaged: %w", c.Store, err)
	}
	// The given spec says how to reach the machines now, unless it would reach other ones.
	isGiven := given != nil && given.Spec.Provider.Name() == c.applied.Provider.Name()
	if isGiven {
		rememberPaths(c.Store, &given.Spec)
	}
	c.applied = Relocate(c.Store, c.applied, filepath.Clean)
	access := c.applied
	if isGiven {
		access = given.Spec.Located()
	}
	c.applied.Defaults, access.Defaults = record.Defaults, record.Defaults
	c.Backend, err = options.Provider(ctx, c.describe(), &spec.Cluster{Metadata: spec.Metadata{Name: c.Name}, Spec: *access})
	c.Traits = live.Traits{Hosted: c.Backend.Hosted != nil, Groups: c.Backend.Groups != nil, BootStore: c.Backend.BootStore != nil,
		KeptDir: c.Backend.KeptDir}
	return c, err
}

func (c *Client) describe() provider.Cluster {
	return provider.Cluster{
		Name: c.Name, UID: c.record.UID, Memory: c.record.Provider, Warn: c.Warn,
		Progress: func(message string) { c.Progress(c.Name, message) },
		Remember: func(memory any) error {
			data, err := json.Marshal(memory)
			if err != nil {
				return err
			}
			return c.Update(func(record *state.Record) { record.Provider = data })
		},
		Founded: func() bool {
			record := c.Record()
			return record.Founded || record.IsRestoring() // A restore unsets Founded until its control plane is up.
		},
		IsRevoked: func(node string) bool { return slices.Contains(c.Record().RevokedNodes(), node) },
		Login:     c.login, TokenKey: c.tokenKey,
		Tunnel: func(ctx context.Context, node string, port int) (net.Conn, error) {
			api, err := c.API(ctx)
			if err != nil {
				return nil, err
			}
			return api.Tunnel(ctx, node, port)
		},
	}
}

// Record returns the state. Its lists and maps are only to be read.
func (c *Client) Record() state.Record {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.record
}

// Exists reports whether the cluster has state.
func (c *Client) Exists() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.exists
}

// Applied returns the spec that the state had when it was opened; for a new cluster, the given one.
func (c *Client) Applied() *spec.ClusterSpec { return c.applied }

// Update changes the state and stores it. The caller holds the cluster's lock.
func (c *Client) Update(change func(*state.Record)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	next := c.record.Clone()
	change(&next)
	if err := c.Store.Save(&next); err != nil {
		return err
	}
	c.record, c.exists = next, true
	return nil
}

// Amend is Update for a change that may be none. It then stores nothing.
func (c *Client) Amend(change func(*state.Record)) error {
	next := c.Record().Clone()
	change(&next)
	if revision.Hash(next) == revision.Hash(c.Record()) {
		return nil
	}
	return c.Update(change)
}

// Assume changes the state in memory only, until the next Update stores it.
func (c *Client) Assume(change func(*state.Record)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.record = c.record.Clone()
	change(&c.record)
}

// InspectHost returns a provider.ForeignError if a machine has been put to another use.
func (c *Client) InspectHost(ctx context.Context, machine provider.Machine) error {
	if c.Backend.Inspect == nil {
		return nil
	}
	return c.Backend.Inspect(ctx, machine)
}

// Machines lists them with the control plane first, and each pool by number.
func (c *Client) Machines(ctx context.Context) ([]provider.Machine, error) {
	machines, err := c.Backend.Machines.List(ctx)
	rank := func(m provider.Machine) string {
		if m.Pool == revision.ControlPlanePool {
			return ""
		}
		return m.Pool
	}
	slices.SortFunc(machines, func(a, b provider.Machine) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name))
	})
	return machines, err
}

// EtcdViews asks each of the nodes that can be reached what it knows of etcd.
func (c *Client) EtcdViews(ctx context.Context, nodes live.Nodes) live.Etcd {
	ctx, cancel := context.WithTimeoutCause(ctx, 30*time.Second, errors.New("the node does not answer"))
	defer cancel()
	return rollout.Map(nodes.Where(func(n live.Node) bool { return !n.IsSilent() }), func(n live.Node) live.EtcdView {
		members, err := c.Agent(n.Machine).EtcdMembers(ctx)
		return live.EtcdView{Node: n, Members: members, Err: err}
	})
}

// Etcd returns the best view that the nodes have, unless they disagree.
func (c *Client) Etcd(ctx context.Context, nodes live.Nodes) (live.EtcdView, error) {
	views := c.EtcdViews(ctx, nodes)
	best, err := views.Best()
	return best, cmp.Or(views.Disagreement(), err)
}
