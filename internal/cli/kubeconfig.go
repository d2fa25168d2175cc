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
	iam, merge bool
	ttl        time.Duration
	user, role string
	groups     []string
}

func (a *app) kubeconfigCommand() *cobra.Command {
	var o kubeconfigOptions
	c := command("kubeconfig", "Print a kubeconfig with a short-lived certificate, or for IAM sign-in", "slipway kubeconfig --name prod --ttl 1h > prod.kubeconfig",
		func(ctx context.Context, _ []string) error {
			if o.ttl <= 0 {
				return errors.New("--ttl must be positive")
			}
			c, err := a.existing(ctx)
			if err != nil {
				return err
			}
			config, err := o.build(c)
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
	c.Flags().DurationVar(&o.ttl, "ttl", 24*time.Hour, "how long the certificate lasts; it cannot be revoked")
	c.Flags().StringVar(&o.user, "user", "", "a user name, with only the rights that RBAC gives it (default: an administrator)")
	c.Flags().StringArrayVar(&o.groups, "group", nil, "a group of the user; repeatable")
	c.Flags().BoolVar(&o.merge, "merge", false, "add it to your own kubeconfig, and make it the current context")
	for _, certificateFlag := range []string{"ttl", "user", "group"} {
		c.MarkFlagsMutuallyExclusive("iam", certificateFlag)
	}
	return a.withCluster(c)
}

func (o kubeconfigOptions) build(c *cluster.Cluster) (*api.Config, error) {
	name := "slipway-" + c.Name()
	if c.IsHosted() && (o.user != "" || o.groups != nil) {
		return nil, errors.New("EKS takes no certificates, so --user and --group cannot work; map an IAM identity under authentication.aws")
	}
	o.iam = o.iam || c.IsHosted()
	if !o.iam && o.role != "" {
		return nil, errors.New("--role needs --iam")
	}
	if !o.iam {
		if o.user != "" {
			name += "-" + o.user
		} else if o.groups == nil {
			o.groups = []string{client.AdminGroup}
		}
		user, err := c.Certify(cmp.Or(o.user, "admin"), o.groups, o.ttl)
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
