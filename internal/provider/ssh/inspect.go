package ssh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"

	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/provider"
)

// inspect checks that a host can become a node, and finds its address.
func (p *Provider) inspect(ctx context.Context, host string) (provider.Machine, error) {
	machine := provider.Machine{Host: host, Running: true}
	// sudo would drop SSH_CONNECTION, which ends in the host's own address and port.
	answer, err := p.script(ctx, host, false, `echo "$(uname -m) $SSH_CONNECTION"`)
	if err != nil {
		return machine, err
	}
	words := append(strings.Fields(answer), make([]string, 4)...)
	machine.Arch, machine.Address = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[words[0]], words[3]
	if address, err := netip.ParseAddr(machine.Address); err != nil || !address.Is4() || address.IsLoopback() {
		return machine, fmt.Errorf("host %s was reached at %q, but other nodes need an IPv4 address of it; name it by one", host, machine.Address)
	}
	if machine.Arch == "" {
		return machine, fmt.Errorf("host %s is %s; nodes are amd64 or arm64", host, words[0])
	}
	finding, err := p.script(ctx, host, true, `if [ ! -d /run/systemd/system ]; then echo no-systemd
elif [ -e `+identityPath+` ]; then cat `+identityPath+`
elif [ -e /etc/kubernetes/kubelet.conf ]; then echo foreign
elif [ -S `+paths.ContainerdSocket+` ] || [ -e /var/lib/containerd ]; then echo containerd
elif [ -e `+paths.EtcdDir+`/member ]; then echo etcd
fi`)
	if _, ran := errors.AsType[provider.ExitError](err); ran {
		return machine, fmt.Errorf("%w; its user must be root, or be allowed sudo without a password", err)
	} else if err != nil {
		return machine, err
	}
	return machine, p.judge(host, finding)
}

const identityPath = paths.DataDir + "/identity.json"

func (p *Provider) judge(host, finding string) error {
	var identity protocol.Identity
	_ = json.Unmarshal([]byte(finding), &identity)
	switch {
	case finding == "" || (identity.ClusterUID != "" && identity.ClusterUID == p.cluster.UID):
		return nil
	case finding == "etcd" && p.isClaimed(host):
		return nil
	case finding == "etcd":
		return fmt.Errorf("host %s has etcd data in %s that is not this cluster's; move it away, or use another host", host, paths.EtcdDir)
	case finding == "no-systemd":
		return fmt.Errorf("host %s does not run systemd", host)
	case finding == "containerd":
		return fmt.Errorf("host %s has a containerd of its own, which Slipway's would clash with; remove it and /var/lib/containerd, or use another host", host)
	case identity.Cluster != "":
		return fmt.Errorf("host %s belongs to another cluster: it is node %s of %s; remove it from that one first", host, identity.Name, identity.Cluster)
	default:
		return fmt.Errorf("host %s belongs to a cluster that Slipway did not make; reset it first", host)
	}
}

// Doctor checks each host of a spec.
func (p *Provider) Doctor(ctx context.Context, cluster *spec.ClusterSpec) []provider.Finding {
	var findings []provider.Finding
	for _, pool := range cluster.AllPools() {
		for _, host := range pool.Hosts {
			findings = append(findings, provider.Finding{Subject: host})
		}
	}
	var checking sync.WaitGroup
	for i := range findings {
		checking.Go(func() { _, findings[i].Err = p.inspect(ctx, findings[i].Subject) })
	}
	checking.Wait()
	return findings
}
