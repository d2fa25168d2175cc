package command

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"slipway/internal/agent"
	"slipway/internal/agent/engine"
	"slipway/internal/agent/etcd"
	"slipway/internal/agent/records"
	"slipway/internal/node/protocol"
	"slipway/internal/node/systemd"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
)

func (c commands) addControlPlane() {
	c.add(protocol.CommandCredential, cobra.NoArgs, func(context.Context, []string) error { return answer(issueCredential(c.root)) })
	c.do(protocol.CommandStepDown, stepDown)
	c.add(protocol.CommandCoreAddons, cobra.ExactArgs(1), c.onNode(coreAddons))
	c.do(protocol.CommandEtcdMembers, func(ctx context.Context, n *agent.Node) error { return answer(etcdMembers(ctx, n)) })
	c.add(protocol.CommandEtcdRemove, cobra.ExactArgs(1), c.onNode(func(ctx context.Context, n *agent.Node, args []string) error {
		return n.WithEtcd(func(client *etcd.Client) error { return client.Remove(ctx, args[0]) })
	}))
}

// coreAddons prints the objects of cluster DNS and kube-proxy, for a version and kubeadm's config on standard input.
func coreAddons(ctx context.Context, n *agent.Node, args []string) error {
	config, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	objects, err := n.Machine.CoreAddons(ctx, args[0], config)
	if err == nil {
		_, err = os.Stdout.Write(objects)
	}
	return err
}

// etcdMembers lists them as this node's member knows them. If that does not answer, the error says why.
func etcdMembers(ctx context.Context, n *agent.Node) (members []protocol.Member, err error) {
	if err := n.Machine.LostEtcdData(); err != nil {
		return nil, err
	}
	err = n.WithEtcd(func(client *etcd.Client) (err error) {
		members, err = client.Members(ctx)
		return err
	})
	if err == nil {
		return members, nil
	}
	return nil, cmp.Or(n.Health.Crash(ctx, versions.Etcd), err)
}

// issueCredential issues a short-lived administrator's certificate, on a control-plane node.
func issueCredential(root records.Root) (credential protocol.Credential, err error) {
	keys, err := root.PKI().Keys()
	if err != nil {
		return credential, err
	}
	credential.CA = keys[pki.ClusterCA+".crt"]
	credential.Cert, credential.Key, err = keys.Credential("slipway", []string{"system:masters"}, 15*time.Minute)
	return credential, err
}

// stepDown ends the node's API server in good order, and keeps it from
// starting again, so that its clients move to another before etcd goes.
func stepDown(ctx context.Context, n *agent.Node) error {
	if err := n.Engine.Services.Run(ctx, engine.Stop, systemd.KubeletUnit); err != nil {
		return err
	}
	return n.Machine.StopComponent(ctx, versions.APIServer, time.Now())
}
