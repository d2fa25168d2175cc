// Package agent is the node's side of Slipway. It holds what the service and the commands share:
// the Node, and what that says of itself.
package agent

import (
	"context"
	"errors"
	"io"
	"time"

	"slipway/internal/agent/backups"
	"slipway/internal/agent/cri"
	"slipway/internal/agent/engine"
	"slipway/internal/agent/etcd"
	"slipway/internal/agent/health"
	"slipway/internal/agent/host"
	"slipway/internal/agent/records"
	"slipway/internal/agent/store"
	"slipway/internal/kube"
	"slipway/internal/migrate"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/stored"
	"slipway/internal/sys/nudge"
)

// Node is the enrolled machine that this process runs on.
type Node struct {
	Root     records.Root
	Identity protocol.Identity
	Store    store.Store
	Machine  *host.Machine
	Health   health.Node
	Engine   *engine.Engine
	// Cloud is nil on a machine that Slipway did not launch in one.
	Cloud Cloud
}

// Cloud is what a node does differently if it is an instance of a cloud.
type Cloud interface {
	host.Cloud
	// Revision fetches a Revision of the node's pool.
	Revision(ctx context.Context, id string) (*revision.Revision, error)
	// KeepBackup copies a file to where the state lies, and keeps that many there.
	KeepBackup(ctx context.Context, path string, keep int) error
	// StartOnWorker starts a worker's background work. The client has the node's own rights.
	StartOnWorker(ctx context.Context, identity protocol.Identity, client *kube.Client)
	// StartOnControlPlane starts a control-plane node's background work. inForce returns the node's present Revision.
	StartOnControlPlane(ctx context.Context, identity protocol.Identity, admin *kube.Client, inForce func() *revision.Revision)
}

// Open returns the node at a root. cloud may be nil.
func Open(root records.Root, cloud Cloud) (*Node, error) {
	identity, found, err := root.Identity().Read()
	if err != nil {
		return nil, err
	} else if !found {
		return nil, errors.New("this machine is not a Slipway node")
	}
	if err := stored.CheckFormat(paths.Identity, identity.Format, revision.Format); err != nil {
		return nil, err
	}
	if err := migrate.CheckNode(string(root)); err != nil {
		return nil, err
	}
	runtime, err := cri.New()
	if err != nil {
		return nil, err
	}
	n := &Node{Root: root, Identity: identity, Store: store.Store{Root: root}, Cloud: cloud}
	n.Machine = &host.Machine{Root: root, Identity: identity, Runtime: runtime, Cloud: cloud, NetworkRestored: nudge.New()}
	n.Health = health.Node{Machine: n.Machine, Systemd: &host.Systemd{}}
	n.Engine = &engine.Engine{
		Disk:     engine.Root(root),
		Services: n.Health.Systemd,
		Host:     n.Machine,
		Judge:    health.Judge{Probes: n.Health.Probes, Census: n.Health.Census, Settle: health.Settle, Interval: 100 * time.Millisecond},
		Progress: func(int64, string) {},
	}
	return n, nil
}

// Current returns the Revision in force.
func (n *Node) Current() (*revision.Revision, error) {
	ledger, err := n.Engine.Ledger()
	if err != nil {
		return nil, err
	}
	return ledger.Current, nil
}

// WithEtcd calls work with a client of this node's member.
func (n *Node) WithEtcd(work func(*etcd.Client) error) error {
	client, err := etcd.Connect([]string{n.Identity.Address})
	if err != nil {
		return err
	}
	defer client.Close()
	return work(client)
}

// Snapshot streams this node's copy of etcd.
func (n *Node) Snapshot(ctx context.Context, w io.Writer) error {
	return n.WithEtcd(func(client *etcd.Client) error { return client.Snapshot(ctx, w) })
}

// Backups returns the schedule of a control-plane node's backups.
func (n *Node) Backups() backups.Schedule {
	schedule := backups.Schedule{Machine: n.Machine, Snapshot: n.Snapshot}
	if n.Cloud != nil {
		schedule.ToState = n.Cloud.KeepBackup
	}
	return schedule
}
