package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"slipway/internal/cluster"
	"slipway/internal/cluster/client"
)

type kubeconfigOptions struct {
	iam, merge, emergency bool
	ttl                   time.Duration
	user, role, holder    string
	groups                []string
}

func (a *app) kubeconfigCommand() *cobra.Command {
	var o kubeconfigOptions
	c := command("kubeconfig", "Print a kubeconfig with a short-lived certificate, or for IAM sign-in",
		"slipway kubeconfig --name prod --ttl 1h > prod.kubeconfig",
		func(ctx context.Context, _ []string) error {
			if o.ttl <= 0 {
				return errors.New("--ttl must be positive")
			}
			c, err := a.existing(ctx)
			if err != nil {
				return err
			}
			config, err := o.build(ctx, c, a.board.Warn)
			if err != nil {
				return err
			}
			if o.merge {
				return mergeKubeconfig(config)
			}
			text, err := clientcmd.Write(*config)
			if err == nil {
				_, err = os.Stdout.Write(text)
			}
			return err
		})
	c.Flags().BoolVar(&o.iam, "iam", false, "sign in with AWS credentials, through slipway token")
	c.Flags().StringVar(&o.role, "role", "", "with --iam, the ARN of a role to assume first")
	c.Flags().DurationVar(&o.ttl, "ttl", 24*time.Hour, "how long the certificate lasts")
	c.Flags().StringVar(&o.holder, "holder", "", "the administrator's name, for the audit log and access revoke (default: $SLIPWAY_USER, else USER@HOST)")
	c.Flags().BoolVar(&o.emergency, "emergency", false, "an administrator who needs no RBAC; only rotate ca revokes that")
	c.Flags().StringVar(&o.user, "user", "", "a user name, with only the rights that RBAC gives it (default: an administrator)")
	c.Flags().StringArrayVar(&o.groups, "group", nil, "a group of the user; repeatable")
	c.Flags().BoolVar(&o.merge, "merge", false, "add it to your own kubeconfig, and make it the current context")
	for _, certificateFlag := range []string{"ttl", "user", "group", "holder", "emergency"} {
		c.MarkFlagsMutuallyExclusive("iam", certificateFlag)
	}
	for _, adminFlag := range []string{"holder", "emergency"} {
		c.MarkFlagsMutuallyExclusive("user", adminFlag)
		c.MarkFlagsMutuallyExclusive("group", adminFlag)
	}
	return a.withCluster(c)
}

func (o kubeconfigOptions) build(ctx context.Context, c *cluster.Cluster, warn func(string)) (*api.Config, error) {
	name := "slipway-" + c.Name()
	if c.IsHosted() && (o.user != "" || o.groups != nil || o.holder != "" || o.emergency) {
		return nil, errors.New("EKS takes no certificates, so --user, --group, --holder and --emergency cannot work; map an IAM identity under authentication.aws")
	}
	o.iam = o.iam || c.IsHosted()
	if !o.iam && o.role != "" {
		return nil, errors.New("--role needs --iam")
	}
	if !o.iam {
		if o.user != "" {
			name += "-" + o.user
		}
		user, err := o.certify(ctx, c, warn)
		if err != nil {
			return nil, err
		}
		return c.Kubeconfig(name, user)
	}
	signIn, err := c.SignIn()
	if err != nil {
		return nil, err
	}
	plugin := &api.ExecConfig{APIVersion: "client.authentication.k8s.io/v1beta1", Command: "slipway", InteractiveMode: api.IfAvailableExecInteractiveMode,
		Args: []string{"token", "--cluster-id=" + signIn.ClusterID}}
	if _, err := exec.LookPath(plugin.Command); err != nil {
		plugin.Command, _ = os.Executable()
	}
	for _, flag := range [][2]string{{"--region=", signIn.Region}, {"--role=", o.role}} {
		if flag[1] != "" {
			plugin.Args = append(plugin.Args, flag[0]+flag[1])
		}
	}
	return c.Kubeconfig(name+"-iam", &api.AuthInfo{Exec: plugin})
}

const longTTL = 7 * 24 * time.Hour

func (o kubeconfigOptions) certify(ctx context.Context, c *cluster.Cluster, warn func(string)) (*api.AuthInfo, error) {
	if o.ttl > longTTL {
		warn(fmt.Sprintf("whoever gets this kubeconfig can use it for %d days; prefer a short --ttl, and make another when it has run out",
			o.ttl/(24*time.Hour)))
	}
	if o.user != "" || o.groups != nil {
		return c.Certify(cmp.Or(o.user, "admin"), o.groups, o.ttl)
	}
	admin := cluster.NewAdmin(cmp.Or(o.holder, client.Holder()), o.ttl)
	// The prefix keeps a holder's name from being that of a user whom RBAC knows.
	name := "admin:" + admin.Holder
	if !o.emergency {
		user, err := c.Certify(name, []string{admin.Binding}, o.ttl)
		if err != nil {
			return nil, err
		}
		if err := c.Grant(ctx, admin); err != nil {
			return nil, fmt.Errorf("the API takes no binding for this kubeconfig: %w; --emergency gives one that needs none, and that only slipway rotate ca revokes", err)
		}
		return user, nil
	}
	return c.Certify(name, []string{client.AdminGroup}, o.ttl)
}

func mergeKubeconfig(config *api.Config) error {
	paths := clientcmd.NewDefaultPathOptions()
	own, err := paths.GetStartingConfig()
	if err != nil {
		return err
	}
	maps.Copy(own.Clusters, config.Clusters)
	maps.Copy(own.AuthInfos, config.AuthInfos)
	maps.Copy(own.Contexts, config.Contexts)
	own.CurrentContext = config.CurrentContext
	if err := clientcmd.ModifyConfig(paths, *own, false); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "The current context in %s is now %s.\n", paths.GetDefaultFilename(), config.CurrentContext)
	return nil
}
