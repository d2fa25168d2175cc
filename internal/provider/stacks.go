package provider

import (
	"context"

	"slipway/internal/config/compile"
	"slipway/internal/config/userdata"
	"slipway/internal/effect"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/diff"
)

// Stacks hold the resources of a cloud.
type Stacks interface {
	// Survey checks the account, and returns the stacks that must change, in
	// the order to deploy them. It changes nothing, and comes before Assign.
	Survey(ctx context.Context, needs Needs) ([]Stack, error)
	// Deploy makes one of those changes.
	Deploy(ctx context.Context, stack Stack) error
	// Account returns the account's id, and NewestImage the AMI that a public parameter names now.
	Account(ctx context.Context) (string, error)
	NewestImage(ctx context.Context, parameter string) (string, error)
	// Stopped reports whether Stop has not been undone by Start.
	Stopped() bool
	// Site is known once the shared stacks are deployed.
	Site() (Site, error)
	// Sweep says what Teardown would now delete outside the stacks. It changes nothing.
	Sweep(ctx context.Context) (Sweep, error)
}

// Sweep is what becomes of the load balancers and the like that Kubernetes made for Services.
type Sweep struct {
	Deleted []string
	// Spared names those that stay because they may be another cluster's, and says why.
	Spared string
}

// Needs is what a compiled spec asks of a cloud.
type Needs struct {
	Kubernetes versions.Kubernetes
	Pools      map[string]PoolNeeds
}

// PoolNeeds is what one pool asks, besides its machine fields.
type PoolNeeds struct {
	// Parts are the user data: the stub, then the user's.
	Parts []userdata.Part
	// Shape is what new machines must report in theirs, besides the provider's own keys.
	Shape map[string]string
	Marks kubeobj.Marks
	// Image is the AMI that a pool of Karpenter's keeps.
	Image string
	// Remotes are the secrets and parameters that the pool's role must read.
	Remotes []revision.Remote
	// Images are all that nodes pull.
	Images []string
}

// Stack is a change to one stack.
type Stack struct {
	Name string
	// Pool is set for a worker pool's stack. The others are shared, and come first.
	Pool string
	// NeedsNodes marks a shared stack that comes last all the same, as it waits for pods.
	NeedsNodes bool
	// Op is Minus for a stack that goes, which happens after its machines have.
	Op      diff.Op
	Changes []effect.Effect
	// Restarts and Destroys say what the change stops for a while, and what it takes away with its data.
	Restarts, Destroys string
}

// Site is where a cloud has put a cluster.
type Site struct {
	// ControlPlane holds the fixed addresses of the control-plane machines.
	ControlPlane []string
	// Names are those of the API's balancer, for its certificate.
	Names []string
	// LoginKey is the line of authorized_keys by which Run gets in.
	LoginKey string
	// Roles holds the role of each instance profile that the spec names.
	Roles map[string]string
}

// NeedsOf returns what a compiled spec asks of a cloud.
func NeedsOf(t *compile.Desired) Needs {
	needs := Needs{Kubernetes: t.Kubernetes, Pools: map[string]PoolNeeds{}}
	images := t.Images.List()
	for _, pool := range t.Pools {
		ofPool := PoolNeeds{Parts: pool.Parts, Shape: pool.Shape, Marks: pool.Marks, Images: images, Image: pool.Image.ID}
		for _, file := range pool.Revision.Files {
			if file.Remote != nil {
				ofPool.Remotes = append(ofPool.Remotes, *file.Remote)
			}
		}
		needs.Pools[pool.Name] = ofPool
	}
	return needs
}
