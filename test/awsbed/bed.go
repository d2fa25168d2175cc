// Package awsbed stands in for an AWS account in end-to-end tests.
//
// moto keeps the account's records, mended by the Python in account/, which
// also runs the stacks. A front before it checks signatures, policies and VPC
// endpoints. Each running instance is a container that boots from its user
// data, and each EKS cluster is a real API server. Programs find all this by
// standard settings alone. A bed needs root, and a checkout after `make e2e-tools`.
package awsbed

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"slipway/internal/pki"
)

// What is the same in every bed.
const (
	Account  = "111122223333"
	Region   = "eu-west-1"
	Operator = "arn:aws:iam::" + Account + ":user/operator"
	// ECR is the host of the account's image registry.
	ECR = Account + ".dkr.ecr." + Region + ".amazonaws.com"
)

const rootUser = "arn:aws:iam::" + Account + ":root"

// Options says how a bed differs from others.
type Options struct {
	// Network, from 0 to 31, picks the bed's addresses. Beds that run at once need different ones.
	Network int
	// RecordsOnly boots no instance.
	RecordsOnly bool
}

// Bed is one account, with one region.
type Bed struct {
	t               testing.TB
	options         Options
	root, dir       string
	moto, front     string
	motoPID         int
	metadata        string
	sts             *STS
	authority       pki.Keys
	network         *network
	bridge          *bridge
	balancers       map[string]*balancer
	syncing         sync.Mutex
	closed          bool
	mu              sync.Mutex
	calls           []Call
	denied          map[string]bool
	throttled       map[string]int
	planes          map[string]*controlPlane
	tokens          sync.Map
	notices         sync.Map
	tunnels         atomic.Int32
	certificates    sync.Map
	operatorsAccess aws.Credentials
}

// Start makes a bed that lasts until the test ends. If the test has failed by then, it logs why that may be.
func Start(t testing.TB, options Options) *Bed {
	t.Helper()
	b := &Bed{t: t, options: options, root: checkout(t), dir: t.TempDir(), sts: &STS{}, balancers: map[string]*balancer{},
		denied: map[string]bool{}, throttled: map[string]int{}, planes: map[string]*controlPlane{}}
	b.authority = must(pki.NewKeys())
	b.check(os.WriteFile(b.CAFile(), b.authority[pki.ClusterCA+".crt"], 0o644))
	b.operatorsAccess = b.sts.Credentials(Operator)
	b.startNetwork()
	b.startFront()
	b.startMoto()
	b.startMetadata()
	b.startBridge()
	ticker := time.NewTicker(300 * time.Millisecond)
	go func() {
		defer ticker.Stop()
		for b.sync() {
			<-ticker.C
		}
	}()
	t.Cleanup(b.close)
	return b
}

func (b *Bed) close() {
	if b.t.Failed() {
		b.t.Log(b.Dump())
	}
	b.syncing.Lock()
	defer b.syncing.Unlock()
	b.closed = true
	for _, balancer := range b.balancers {
		balancer.close()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, plane := range b.planes {
		plane.stop()
	}
}

// sync makes containers and balancers follow the records. It reports whether the bed still runs.
func (b *Bed) sync() bool {
	b.syncing.Lock()
	defer b.syncing.Unlock()
	if b.closed {
		return false
	}
	now, err := b.fetchState()
	if err != nil {
		b.t.Errorf("awsbed: %v", err)
		return false
	}
	b.followBalancers(now)
	b.followTunnels(now)
	b.followInstances(now)
	return true
}

// Env is the environment of a program that the operator runs on this machine.
func (b *Bed) Env() []string { return b.EnvOf(b.operatorsAccess) }

// EnvOf is Env with other credentials.
func (b *Bed) EnvOf(c aws.Credentials) []string {
	return []string{"AWS_ENDPOINT_URL=" + b.front, "AWS_REGION=" + Region, "AWS_EC2_METADATA_DISABLED=true", "SSL_CERT_FILE=" + b.CAFile(),
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_ACCESS_KEY_ID=" + c.AccessKeyID, "AWS_SECRET_ACCESS_KEY=" + c.SecretAccessKey, "AWS_SESSION_TOKEN=" + c.SessionToken}
}

// Config is the SDK's configuration of the operator.
func (b *Bed) Config() aws.Config { return b.ConfigOf(b.operatorsAccess) }

// ConfigOf is Config with other credentials.
func (b *Bed) ConfigOf(c aws.Credentials) aws.Config {
	return aws.Config{Region: Region, BaseEndpoint: &b.front, Credentials: credentials.StaticCredentialsProvider{Value: c}}
}

// Endpoint is where programs on this machine reach every service.
func (b *Bed) Endpoint() string { return b.front }

// Metadata is where instances reach their metadata.
func (b *Bed) Metadata() string { return b.metadata }

// CAFile holds the authority of the bed's AWS host names. Instances trust it.
func (b *Bed) CAFile() string { return filepath.Join(b.dir, "ca.pem") }

// Credentials returns those of any identity. A session of a role that exists may do what that
// role may. Others, but for the operator, can only say who they are.
func (b *Bed) Credentials(arn string) aws.Credentials {
	who := identity{arn: arn}
	if name, session, ok := who.roleSession(); ok {
		if found, exists := b.state().Roles[name]; exists {
			who.userID = found.ID + ":" + session
		}
	}
	return b.sts.issue(who)
}

// RoleCredentials returns those of a role's session. An instance's session is named by its id.
func (b *Bed) RoleCredentials(role, session string) aws.Credentials {
	return b.Credentials(fmt.Sprintf("arn:aws:sts::%s:assumed-role/%s/%s", Account, role, session))
}

func (b *Bed) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("awsbed: %v", err)
	}
}

// must is for what cannot fail on a working machine.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func checkout(t testing.TB) string {
	for dir := must(os.Getwd()); dir != "/"; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "awsbed", "account")); err == nil {
			return dir
		}
	}
	t.Fatal("awsbed: run the tests inside the repository")
	return ""
}

func (b *Bed) bundle() string {
	return cmp.Or(os.Getenv("SLIPWAY_E2E_BUNDLE"), filepath.Join(b.root, "out", "bundle"))
}

// await returns the condition's last complaint if it is not met in time.
func await(limit time.Duration, condition func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for {
		err := condition(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
