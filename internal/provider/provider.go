// Package provider says what Slipway needs from whatever supplies machines.
package provider

import (
	"context"
	"crypto/ed25519"
	"io"
	"net"

	"slipway/internal/artifact"
)

// Machine is one node's machine, as it is or as it should be.
type Machine struct {
	Name, Pool string
	// Address is how other nodes reach it. It may be unknown until it exists.
	Address string
	// Host is how the CLI reaches a machine that the user brought.
	Host    string
	Arch    string
	Running bool
	// EndsAtStop is set if Power cannot switch it off, and ends it instead.
	EndsAtStop bool `json:",omitempty"`
	// Shape holds what only a new machine can change.
	Shape    map[string]string
	UserData []byte
	// ID and Labels are how a cloud names the machine, and says where it is.
	ID     string
	Labels map[string]string
}

// Provider supplies the machines of one cluster.
type Provider interface {
	// List returns the machines that exist.
	List(ctx context.Context) ([]Machine, error)
	// Assign names the machines that a pool should have, and checks that new
	// ones can be had. It changes nothing.
	Assign(ctx context.Context, pool string, size int, hosts []string) ([]Machine, error)
	// Prepare makes what all machines share. It may put the given files on new ones.
	Prepare(ctx context.Context, store artifact.Set, agent artifact.File) error
	Create(ctx context.Context, machine Machine) (Machine, error)
	// Destroy succeeds for a machine that is gone already.
	Destroy(ctx context.Context, machine Machine, how Removal) error
	// Teardown removes all that is left once the machines are destroyed.
	Teardown(ctx context.Context) error
	// Run runs a command on a machine, as root.
	Run(ctx context.Context, machine Machine, command Command) error
	// Endpoint is the host:port at which users reach the API.
	Endpoint() string
}

// Power is a Provider whose machines can be switched off and on.
type Power interface {
	Stop(ctx context.Context, machines []Machine) error
	Start(ctx context.Context, machines []Machine) error
}

// Removal says how a machine is destroyed.
type Removal struct {
	// KeepEtcd leaves etcd's data for the next machine of the same name.
	KeepEtcd bool
	// DropVolumes removes Backend.KeptDir too, where that lies outside the machine.
	DropVolumes bool
	// DropBackups removes the cluster's backups from a host whose disk stays.
	DropBackups bool
	// Force gives up a machine that cannot be reached.
	Force bool
	// Shrink keeps a group from making another in its place.
	Shrink bool
}

// Command is a program to run on a machine.
type Command struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Terminal       bool
	// Compress says how a large input may be compressed on a network.
	Compress Compression
}

// Compression is a way to compress a command's input. The zero value is none.
type Compression int

const (
	// Gzip is unpacked by the host's own program, so it works before the host has an agent.
	Gzip Compression = iota + 1
	// Zstd is unpacked by the agent, at a fraction of the cost. The command then gets protocol.ZstdFlag.
	Zstd
)

// ForeignError says why a machine is not the cluster's to change.
type ForeignError string

func (e ForeignError) Error() string { return string(e) }

// StateIsMissing is the advice for finding the machines of a cluster that has no state here.
const StateIsMissing = "if that is this cluster, its state is missing here: name the right one with --state or SLIPWAY_HOME, " +
	"or if it is lost, use slipway restore; if it is another, give this one another name"

// Cluster is what a provider knows of its cluster.
type Cluster struct {
	Name, UID string
	// Memory holds what the provider chose earlier; Remember stores it durably.
	Memory   []byte
	Remember func(memory any) error
	Progress func(message string)
	Warn     func(message string)
	// Founded reports whether Kubernetes has ever run in it.
	Founded func() bool
	// IsRevoked reports whether the API refuses a node of that name.
	IsRevoked func(node string) bool
	// Login returns how the CLI logs in to the machines that it makes.
	Login func() (Login, error)
	// TokenKey returns, as PEM, the public keys that verify service accounts' tokens.
	TokenKey func() ([]byte, error)
	// Tunnel connects to a port of a Ready node through the Kubernetes API.
	Tunnel func(ctx context.Context, node string, port int) (net.Conn, error)
}

// Login holds the SSH keys that machines may take, the one in use first.
type Login struct {
	Keys []ed25519.PrivateKey
	// OnlyReads marks that of a user who cannot open the cluster's keys. It forwards no port, so the agent relays.
	OnlyReads bool
}

// Finding is one result of a provider's look at its preconditions.
type Finding struct {
	Subject string
	Err     error
	// IsWarning marks a fault that may do no harm.
	IsWarning bool
}
