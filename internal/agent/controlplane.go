package agent

import (
	"cmp"
	"context"
	"time"

	"slipway/internal/agent/engine"
	"slipway/internal/agent/etcd"
	"slipway/internal/agent/host"
	"slipway/internal/node/protocol"
	"slipway/internal/node/systemd"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
)

// CoreAddons returns the objects of cluster DNS and kube-proxy.
func (a *Agent) CoreAddons(ctx context.Context, version string, config []byte) ([]byte, error) {
	return a.machine.CoreAddons(ctx, version, config)
}

// EtcdMembers lists them as this node's member knows them. If that does not answer, the error says why.
func (a *Agent) EtcdMembers(ctx context.Context) (members []protocol.Member, err error) {
	if err := a.machine.LostEtcdData(); err != nil {
		return nil, err
	}
	err = a.WithEtcd(func(client *etcd.Client) (err error) {
		members, err = client.Members(ctx)
		return err
	})
	if err == nil {
		return members, nil
	}
	return nil, cmp.Or(a.health.Crash(ctx, versions.Etcd), err)
}

// Credential issues a short-lived administrator's certificate, on a control-plane node.
func Credential() (credential protocol.Credential, err error) {
	keys, err := host.PKI.Keys()
	if err != nil {
		return credential, err
	}
	credential.CA = keys[pki.ClusterCA+".crt"]
	credential.Cert, credential.Key, err = keys.Credential("slipway", []string{"system:masters"}, 15*time.Minute)
	return credential, err
}

// Reboot lets the API server finish its requests, and reboots.
func (a *Agent) Reboot(ctx context.Context, bootID string) error {
	// The command may have waited for the machine while that was rebooting.
	if bootID != "" && bootID != a.machine.BootID() {
		return nil
	}
	_ = a.StepDown(ctx) // The reboot ends it in any case.
	return a.machine.Reboot(ctx)
}

// StepDown ends the node's API server in good order, and keeps it from
// starting again, so that its clients move to another before etcd goes.
func (a *Agent) StepDown(ctx context.Context) error {
	if err := a.engine.Services.Run(ctx, engine.Stop, systemd.KubeletUnit); err != nil {
		return err
	}
	return a.machine.StopComponent(ctx, versions.APIServer, time.Now())
}
