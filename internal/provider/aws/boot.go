package aws

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"slipway/internal/aws/awsapi"
	"slipway/internal/node/paths"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

// awaitLogin returns a new member's instance once commands run on it.
func (p *Provider) awaitLogin(ctx context.Context, name, id string) (made instance, err error) {
	p.about.Progress("waiting for " + name + " to boot")
	err = retry.For(ctx, 10*time.Minute, time.Second, func(ctx context.Context) (err error) {
		if made, err = p.find(ctx, provider.Machine{Name: name, ID: id}); err == nil {
			err = p.Run(ctx, made.Machine, provider.Command{Args: []string{"true"}})
		}
		if awsapi.IsDenied(err) {
			return retry.Final(err)
		}
		return err
	})
	return made, err
}

//go:embed mount-etcd.sh
var mountScript string

func (p *Provider) mountEtcd(ctx context.Context, machine provider.Machine, volume string) error {
	// Nitro instances show a volume by its id, and older ones under Xen's name for its device.
	devices := []string{"/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_" + strings.Replace(volume, "-", "", 1),
		strings.Replace(template.EtcdDevice, "/sd", "/xvd", 1)}
	return retry.For(ctx, 5*time.Minute, time.Second, func(ctx context.Context) error {
		var stderr bytes.Buffer
		err := p.Run(ctx, machine, provider.Command{Args: append([]string{"sh", "-c", mountScript, "mount-etcd", paths.EtcdDir, "/etc/fstab"}, devices...),
			Stderr: &stderr})
		if _, ran := errors.AsType[process.ExitError](err); ran {
			return retry.Final(fmt.Errorf("cannot mount %s at %s: %w%s", volume, paths.EtcdDir, err, process.Quote(stderr.String(), 3)))
		}
		return err
	})
}
