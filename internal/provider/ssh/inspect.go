package ssh

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
	"slipway/internal/sys/process"
)

// inspect checks that a host can become a node, and finds its address. It returns its identity too, if it has been one.
func (p *Provider) inspect(ctx context.Context, host string) (machine provider.Machine, former protocol.Identity, err error) {
	machine = provider.Machine{Host: host, Running: true}
	// sudo would drop SSH_CONNECTION, which ends in the host's own address and port.
	answer, err := p.script(ctx, host, false, `echo "$(uname -m) $SSH_CONNECTION"`)
	if err != nil {
		return machine, former, err
	}
	words := append(strings.Fields(answer), make([]string, 4)...)
	machine.Arch, machine.Address = map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[words[0]], words[3]
	if address, err := netip.ParseAddr(machine.Address); err != nil || !address.Is4() || address.IsLoopback() {
		return machine, former, fmt.Errorf("host %s was reached at %q, but other nodes need an IPv4 address of it; name it by one", host, machine.Address)
	}
	if machine.Arch == "" {
		return machine, former, fmt.Errorf("host %s is %s; nodes are amd64 or arm64", host, words[0])
	}
	former, err = p.occupant(ctx, host)
	return machine, former, err
}

// etcdOwner names the cluster whose data a member's directory has, while the host has no identity.
const etcdOwner = paths.EtcdDir + "/member/slipway-cluster"

// findOccupant prints what a host is used for, as a kind and a detail; nothing if it is free. $1 is the root directory.
// The distributions come first: they share /var/lib/kubelet, so they may be there beside a node of Slipway's.
const findOccupant = `root=$1
found() { echo "$@"; exit; }
any() { [ -e "$1" ]; }
[ -d "$root/run/systemd/system" ] || found no-systemd
for dir in /var/lib/rancher/k3s /var/lib/rancher/rke2 /run/k3s /var/lib/k0s /var/snap/microk8s; do
	[ ! -e "$root$dir" ] || found kubernetes "it has $dir"
done
[ ! -e "$root` + paths.Identity + `" ] || found identity "$(cat "$root` + paths.Identity + `")"
[ ! -e "$root` + paths.KubeletKubeconfig + `" ] || found kubernetes "it has ` + paths.KubeletKubeconfig + `"
! any "$root"/var/lib/kubelet/pods/* || found kubernetes "it has pods in /var/lib/kubelet"
for port in 10250 6443 2379; do
	! grep -Eqs "^ *[0-9]+: [0-9A-F]+:$(printf %04X $port) [0-9A-F:]+ 0A " "$root/proc/net/tcp" "$root/proc/net/tcp6" || found port $port
done
[ ! -S "$root` + paths.ContainerdSocket + `" ] && [ ! -e "$root/var/lib/containerd" ] || found containerd
[ ! -e "$root` + paths.EtcdDir + `/member" ] || found etcd "$(cat "$root` + etcdOwner + `" 2>/dev/null)"`

// Inspect returns a provider.ForeignError for a host that is neither free nor this cluster's.
func (p *Provider) Inspect(ctx context.Context, machine provider.Machine) error {
	_, err := p.occupant(ctx, machine.Host)
	return err
}

// occupant is Inspect, and returns the node of this cluster that the host is, if any.
func (p *Provider) occupant(ctx context.Context, host string) (identity protocol.Identity, err error) {
	finding, err := p.script(ctx, host, true, findOccupant)
	if _, ran := errors.AsType[process.ExitError](err); ran {
		return identity, fmt.Errorf("%w; its user must be root, or be allowed sudo without a password", err)
	} else if err != nil {
		return identity, err
	}
	if objection := p.objection(host, finding); objection != "" {
		return identity, provider.ForeignError("host " + host + " " + objection)
	}
	return identityIn(finding), nil
}

func identityIn(finding string) (identity protocol.Identity) {
	_, detail, _ := strings.Cut(finding, " ")
	_ = json.Unmarshal([]byte(detail), &identity) // One that is damaged names no cluster.
	return identity
}

// objection says why the cluster must leave a host alone, if it must.
func (p *Provider) objection(login, finding string) string {
	identity := identityIn(finding)
	kind, detail, _ := strings.Cut(finding, " ")
	// The reset of a worker never touches etcd's directory.
	isWorker := slices.ContainsFunc(p.hosts(), func(h host) bool { return h.Login == login && h.Pool != revision.ControlPlanePool })
	switch {
	case kind == "", kind == "identity" && identity.ClusterUID == p.cluster.UID, kind == "etcd" && (detail == p.cluster.UID || isWorker):
		return ""
	case kind == "no-systemd":
		return "does not run systemd"
	case kind == "etcd":
		return "has etcd data in " + paths.EtcdDir + " that is not this cluster's; move it away, or use another host"
	case kind == "containerd":
		return "has a containerd of its own, which Slipway's would clash with; remove it and /var/lib/containerd, or use another host"
	case kind == "port":
		return "has a program on port " + detail + ", as a cluster that Slipway did not make would; use another host"
	case kind == "kubernetes":
		return "belongs to a cluster that Slipway did not make: " + detail + "; use another host, or take it out of that cluster with its own tool"
	case identity.Cluster == p.cluster.Name:
		return "is node " + identity.Name + " of a running cluster of this name; " + provider.StateIsMissing
	case identity.Cluster != "":
		return fmt.Sprintf("belongs to another cluster: it is node %s of %s; use another host, or take it out of that one's spec", identity.Name,
			identity.Cluster)
	default:
		return "has a damaged " + paths.Identity + ", so its cluster is not known"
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
		checking.Go(func() { _, _, findings[i].Err = p.inspect(ctx, findings[i].Subject) })
	}
	checking.Wait()
	return findings
}
