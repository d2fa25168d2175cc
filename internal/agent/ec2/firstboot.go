package ec2

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"slipway/internal/agent"
	"slipway/internal/agent/enrol"
	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bootstore"
	"slipway/internal/aws/join"
	"slipway/internal/kube"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

// newInstance is an instance on its way into its cluster.
type newInstance struct {
	*Instance
	bootStore bootstore.Store
	aws       aws.Config
	boot      protocol.Boot
}

// FirstBoot makes an instance a node, with no CLI involved. A control-plane
// machine only lets the CLI in, since that alone decides who founds etcd.
func (i *Instance) FirstBoot(ctx context.Context) error {
	n := newInstance{Instance: i}
	said := ""
	err := retry.For(ctx, 20*time.Minute, time.Second, func(ctx context.Context) error {
		err := n.arrive(ctx)
		if err != nil && err.Error() != said {
			said = err.Error()
			log.Print(said)
		}
		return err
	})
	if err == nil && n.boot.Pool != revision.ControlPlanePool {
		err = n.takeRevision(ctx)
	}
	if err == nil {
		_, err = process.Output(ctx, "systemctl", "disable", "--no-reload", systemd.FirstBootUnit)
	}
	return err
}

func (n *newInstance) arrive(ctx context.Context) (err error) {
	if n.bootStore, n.aws, err = n.connect(ctx); err != nil {
		return err
	}
	isFirstTry := n.boot.Pool == ""
	boot, err := n.bootStore.Boot(ctx, n.config.Pool)
	if err != nil {
		return err
	}
	if isFirstTry {
		if err := n.authorizeCLI(ctx, boot.LoginKey); err != nil {
			return err
		}
	}
	n.boot = boot
	if n.config.Pool == revision.ControlPlanePool {
		return nil
	}
	if err := n.Fetch(ctx, boot.Files); err != nil {
		return err
	}
	if n.root.IsEnrolled() {
		return nil
	}
	enrolment, err := n.enrolment(ctx)
	if err != nil {
		return err
	}
	enrolment.OrderKey = boot.OrderKey
	return enrol.Enrol(ctx, n.root, enrolment)
}

func (n *newInstance) authorizeCLI(ctx context.Context, loginKey string) error {
	keys, _ := os.ReadFile(n.root.Path(paths.AuthorizedKeys)) // There may be none.
	loginKey = strings.TrimSpace(loginKey)
	if !bytes.Contains(keys, []byte(loginKey)) {
		if err := os.MkdirAll(n.root.Path(filepath.Dir(paths.AuthorizedKeys)), 0o700); err != nil {
			return err
		}
		if err := n.root.WriteFile(paths.AuthorizedKeys, fmt.Appendf(nil, "%s\n%s", loginKey, keys), 0o600); err != nil {
			return err
		}
	}
	hostKey, err := os.ReadFile(n.root.Path("/etc/ssh/ssh_host_ed25519_key.pub"))
	if err != nil {
		return err
	}
	caller, err := sts.NewFromConfig(n.aws).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return awsapi.Explain(err)
	}
	return n.bootStore.Announce(ctx, aws.ToString(caller.UserId), hostKey)
}

func (n *newInstance) enrolment(ctx context.Context) (enrolment protocol.Enrolment, err error) {
	if !n.boot.Hosted {
		introduction, err := enrol.Introduce(ctx, n.root)
		if err != nil {
			return enrolment, err
		}
		return join.Ask(ctx, n.aws, n.boot, introduction.PublicKey)
	}
	if _, err := enrol.AwaitBoot(ctx, n.root); err != nil {
		return enrolment, err
	}
	if _, err := process.Output(ctx, "systemctl", "is-active", systemd.ContainerdUnit); err != nil {
		return enrolment, errors.New("nodeadm has not started containerd; see journalctl -u nodeadm-config -u nodeadm-run")
	}
	host, hostErr := metadata(ctx, "local-hostname")
	address, addressErr := metadata(ctx, "local-ipv4")
	enrolment.Identity = protocol.Identity{Format: revision.Format, Cluster: n.boot.Cluster, ClusterUID: n.boot.ClusterUID, Pool: n.boot.Pool,
		Name: awsname.PrivateDNSName(host, n.aws.Region), Address: address, Hosted: true}
	return enrolment, errors.Join(hostErr, addressErr)
}

// takeRevision orders the node to its pool's Revision, unless the CLI has already given it an order.
func (n *newInstance) takeRevision(ctx context.Context) error {
	node, err := agent.Open(n.root, n.Instance)
	if err != nil {
		return err
	}
	report, err := node.Report()
	if err != nil {
		return err
	}
	if report.Revision == "" && report.Phase != protocol.Working {
		report.Sequence++
		order := protocol.Order{Sequence: report.Sequence, Revision: n.boot.Revision}
		// A pool that an apply has not reached yet may name an agent that could not take the order.
		if n.boot.Protocol == protocol.Number {
			order.Agent = n.boot.Agent
		}
		if err := node.Submit(ctx, protocol.Delivery{Order: order}); err != nil {
			return err
		}
	}
	if err := node.Follow(ctx, report.Sequence, func(latest protocol.Report) error { report = latest; return nil }); err != nil {
		return err
	}
	if report.Revision == "" {
		return errors.New(report.Message)
	}
	if !n.boot.Hosted {
		return nil
	}
	client, err := kube.ForNode()
	if err != nil {
		return err
	}
	return client.NoteMarks(ctx, node.Identity.Name, n.boot.Marks)
}
