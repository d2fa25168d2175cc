// Package host is the real node, as the engine needs it.
package host

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	api "k8s.io/cri-api/pkg/apis/runtime/v1"

	"slipway/internal/agent/cri"
	"slipway/internal/agent/records"
	"slipway/internal/aws/awsvalue"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/nudge"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

// Machine implements engine.Host.
type Machine struct {
	Root     records.Root
	Identity protocol.Identity
	Runtime  *cri.Client
	// Cloud is nil on a machine that has no role of a cloud. There the metadata address is somebody else's.
	Cloud Cloud
	// NetworkRestored is nudged when the pod network's own routes may be missing.
	NetworkRestored nudge.Chan
}

// Cloud is what the machine's role gives it.
type Cloud interface {
	// RegistryLogin returns nil for an image that is not in the cloud's registry.
	RegistryLogin(ctx context.Context, image string) (*api.AuthConfig, error)
}

// Complete implements engine.Host.
func (m *Machine) Complete(ctx context.Context, r *revision.Revision) error {
	for i, file := range r.Files {
		if paths.Within(file.Link, paths.StoreDir) && !m.Root.Has(file.Link) {
			return fmt.Errorf("the node does not have %s; apply again to send it", file.Link)
		}
		if file.Remote != nil && file.Content == nil {
			content, err := m.fetch(ctx, r, *file.Remote)
			if err != nil {
				return err
			}
			r.Files[i].Content = content
		}
	}
	if !r.IsControlPlane() {
		return nil
	}
	if err := m.addPrivateKeys(r); err != nil {
		return err
	}
	return m.addManifests(ctx, r)
}

// fetch reads a value with the node's own AWS files: those of the Revision,
// which are not in place yet, or else those on its disk.
func (m *Machine) fetch(ctx context.Context, r *revision.Revision, remote revision.Remote) (content []byte, err error) {
	staging, err := os.MkdirTemp(m.Root.Path("/run"), "slipway-aws-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(staging)
	locate := func(name string) []string {
		path := "/root/.aws/" + name
		if file, ok := r.File(path); ok && os.WriteFile(filepath.Join(staging, name), file.Content, 0o600) == nil {
			return []string{filepath.Join(staging, name)}
		}
		return []string{m.Root.Path(path)}
	}
	options := append(m.AWSOptions(), config.WithSharedConfigFiles(locate("config")), config.WithSharedCredentialsFiles(locate("credentials")))
	err = retry.For(ctx, time.Minute, 2*time.Second, func(ctx context.Context) error {
		if content, err = awsvalue.Read(ctx, remote, options...); errors.Is(err, awsvalue.ErrContent) {
			return retry.Final(err)
		} else if err != nil {
			log.Printf("%v; will try again", err)
		}
		return err
	})
	return content, err
}

// AWSOptions keep the SDK from the metadata address, where that is somebody else's.
func (m *Machine) AWSOptions() []func(*config.LoadOptions) error {
	if m.Cloud != nil {
		return nil
	}
	return []func(*config.LoadOptions) error{config.WithEC2IMDSClientEnableState(imds.ClientDisabled)}
}

func (m *Machine) sysctlPath(key string) string {
	return m.Root.Path("/proc/sys/" + strings.ReplaceAll(key, ".", "/"))
}

// Sysctl implements engine.Host.
func (m *Machine) Sysctl(key string) (string, error) {
	value, err := os.ReadFile(m.sysctlPath(key))
	return strings.Join(strings.Fields(string(value)), " "), err
}

// SetSysctl implements engine.Host.
func (m *Machine) SetSysctl(key, value string) error {
	return errors.Unwrap(os.WriteFile(m.sysctlPath(key), []byte(value+"\n"), 0))
}

// BootID implements engine.Host.
func (m *Machine) BootID() string {
	id, _ := os.ReadFile(m.sysctlPath("kernel.random.boot_id")) // Every Linux has it.
	return strings.TrimSpace(string(id))
}

// Reboot implements engine.Host.
func (*Machine) Reboot(ctx context.Context) error {
	_, err := process.Output(ctx, "systemctl", "start", "--no-block", "--job-mode=replace-irreversibly", "reboot.target")
	return err
}
