package provider

import (
	"context"
	"io"
	"net"

	"k8s.io/client-go/rest"

	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// Opener returns the Backend that a spec names.
type Opener func(ctx context.Context, about Cluster, given *spec.Cluster) (Backend, error)

// Backend is all that is asked of a provider, one question in each part.
// All parts but Machines and RouteAPI are nil where the provider has no such thing.
type Backend struct {
	Machines Provider
	// RouteAPI says how requests reach the Kubernetes API.
	RouteAPI func(*rest.Config)
	Power    Power
	Stacks   Stacks
	// Groups launch the workers. Without them, Machines creates each one.
	Groups Groups
	// BootStore holds payloads and programs. Without it, payloads are Secrets and programs are sent to each node.
	BootStore BootStore
	// Hosted runs the control plane. Without it, the control-plane pool does.
	Hosted HostedControlPlane
	// PublishTokenKeys tells the cloud which keys verify service accounts' tokens, if it has to know.
	PublishTokenKeys func(ctx context.Context, publicKeys []byte) error
	// ServiceAddresses returns a range that is free for LoadBalancer Services, once a machine exists.
	ServiceAddresses func() string
	Doctor           func(context.Context) []Finding
	// Inspect is for machines that the user brought, which may be put to another use at any time. It returns a ForeignError then.
	Inspect func(context.Context, Machine) error
	// KeptDir is the directory that a machine hands on to its successor of the same name: "/" for all, "" for none.
	KeptDir string
	// VerifiesStore is set if Prepare reads all its files, which verifies them.
	VerifiesStore bool
}

// Groups launch the machines of worker pools, which then join by themselves.
type Groups interface {
	// Capacity is how many machines a pool's group is aiming at.
	Capacity(ctx context.Context, pool string) (int, error)
	// Surge has a group launch so many more, beyond its pool's most. Each Removal with Shrink takes one back.
	Surge(ctx context.Context, pool string, more int) error
	// Close keeps a group from growing, until its stack is deployed again.
	Close(ctx context.Context, pool string) error
	// Revert has a group launch machines as it did before this command deployed its stack.
	Revert(ctx context.Context, pool string) error
}

// HostedControlPlane is one that a cloud runs.
type HostedControlPlane interface {
	// CA returns the certificate of the CA behind its API.
	CA() ([]byte, error)
}

// BootStore is where machines get all that they need to join, with no CLI.
type BootStore interface {
	// Boot returns fs.ErrNotExist for a pool that has no boot record.
	Boot(ctx context.Context, pool string) (protocol.Boot, error)
	PutBoot(ctx context.Context, boot protocol.Boot) error

	// Revisions lists the IDs of the stored payloads, by pool.
	Revisions(ctx context.Context) (map[string][]string, error)
	Revision(ctx context.Context, pool, id string) (*revision.Revision, error)
	PutRevision(ctx context.Context, r *revision.Revision) error
	RemoveRevision(ctx context.Context, pool, id string) error

	// Files lists the digests of the stored programs and images.
	Files(ctx context.Context) ([]string, error)
	PutFile(ctx context.Context, content io.Reader, size int64, digest string) error
	// Agents lists the architectures for which user data finds an agent.
	Agents(ctx context.Context) ([]string, error)
	PutAgent(ctx context.Context, arch string, content io.Reader, size int64, digest string) error

	// Tidy removes all that none of the boot records leads to.
	Tidy(ctx context.Context, boots []protocol.Boot) error
	// ForgetHosts removes the SSH host keys of all but the listed instances.
	ForgetHosts(ctx context.Context, instances func() ([]string, error)) error
}

// Dialing returns a RouteAPI that makes every connection with dial.
func Dialing(dial func(context.Context) (net.Conn, error)) func(*rest.Config) {
	return func(config *rest.Config) {
		config.Dial = func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) }
	}
}
