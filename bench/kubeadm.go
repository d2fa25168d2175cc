package main

import (
	"archive/tar"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway/internal/cluster/rollout"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
)

var (
	//go:embed kubeadm/prepare.sh
	prepareScript string
	//go:embed kubeadm/init.sh
	initScript string
)

// kubeadmCluster is the baseline: `kubeadm init`, `kubeadm join` and static routes.
type kubeadmCluster struct {
	*machines
	timeline *timeline
	token    string
	// nodes starts with the control plane. A node's place gives it its pod range.
	nodes []provider.Machine
}

func podRange(place int) string { return fmt.Sprintf("10.244.%d.0/24", place) }

func (c *kubeadmCluster) run(ctx context.Context, place int, what, script string, args ...string) error {
	_, err := c.shell(ctx, c.nodes[place], nil, script, args...)
	c.timeline.note("%s: %s ended", c.nodes[place].Name, what)
	return err
}

// boot makes a machine, with containerd running.
func (c *kubeadmCluster) boot(ctx context.Context, place int) (err error) {
	pool, number := "workers", place
	if place == 0 {
		pool, number = revision.ControlPlanePool, 1
	}
	if c.nodes[place], err = c.create(ctx, pool, number); err != nil {
		return err
	}
	c.timeline.note("%s: created", c.nodes[place].Name)
	files, err := runtimeFiles(c.target.Pool(pool).Revision)
	if err == nil {
		_, err = c.shell(ctx, c.nodes[place], files, prepareScript, podRange(place))
	}
	c.timeline.note("%s: booted", c.nodes[place].Name)
	return err
}

// runtimeFiles packs what both sides share: containerd's files, and the links to the programs.
func runtimeFiles(r *revision.Revision) (packed *bytes.Buffer, err error) {
	packed = &bytes.Buffer{}
	archive := tar.NewWriter(packed)
	for _, file := range r.Files {
		header := &tar.Header{Name: file.Path[1:], Mode: 0o644, Size: int64(len(file.Content)), Linkname: file.Link}
		if file.Link != "" {
			header.Typeflag = tar.TypeSymlink
		} else if !strings.Contains(file.Path, "containerd") {
			continue
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(file.Content); err != nil {
			return nil, err
		}
	}
	return packed, archive.Close()
}

// found brings three nodes up, and returns when it was that `kubeadm init` began.
func (c *kubeadmCluster) found(ctx context.Context) (began time.Time, err error) {
	if err := c.Prepare(ctx, c.store, c.agent); err != nil {
		return began, err
	}
	c.nodes = make([]provider.Machine, 3)
	version := c.target.Kubernetes
	// The workers boot while the control plane is set up.
	if err := rollout.Each([]int{0, 1, 2}, func(place int) error {
		if err := c.boot(ctx, place); err != nil || place > 0 {
			return err
		}
		began = time.Now()
		return c.run(ctx, 0, "kubeadm init", initScript, c.nodes[0].Address, c.token, version.Tag(), version.Release().Etcd, version.Release().CoreDNS)
	}); err != nil {
		return began, err
	}
	return began, c.join(ctx, 0, 1, 2)
}

// join returns once the nodes at these places are Ready, and DNS answers on each.
func (c *kubeadmCluster) join(ctx context.Context, places ...int) error {
	var routing errgroup.Group
	routing.Go(func() error { return c.route(ctx) })
	err := rollout.Each(places, func(place int) error {
		if place > 0 {
			if err := c.run(ctx, place, "kubeadm join",
				`kubeadm join "$1" --token "$2" --discovery-token-unsafe-skip-ca-verification --ignore-preflight-errors=all`,
				c.nodes[0].Address+":"+protocol.APIServerPort, c.token); err != nil {
				return err
			}
		}
		if err := c.run(ctx, 0, "the wait for "+c.nodes[place].Name, isReady, c.nodes[place].Name); err != nil {
			return err
		}
		return c.awaitDNS(ctx, place, spec.DNSAddress(c.target.Spec.Kubernetes.ServiceCIDR))
	})
	return errors.Join(err, routing.Wait())
}

// awaitDNS asks the very question with which `apply` ends.
func (c *kubeadmCluster) awaitDNS(ctx context.Context, place int, address string) error {
	return c.run(ctx, place, "the wait for DNS", `"$1" agent await-dns "$2"`, paths.AgentBinaryPath(c.agent.SHA256), address)
}

func (c *kubeadmCluster) route(ctx context.Context) error {
	return rollout.Each(c.nodes, func(node provider.Machine) error {
		var script strings.Builder
		for place, other := range c.nodes {
			if other.Name != node.Name {
				fmt.Fprintf(&script, "ip route replace %s via %s\n", podRange(place), other.Address)
			}
		}
		_, err := c.shell(ctx, node, nil, script.String())
		return err
	})
}

// isReady first waits for the Node, which kubelet may register after kubeadm has ended.
const isReady = `for _ in $(seq 600); do kubectl get "node/$1" >/dev/null 2>&1 && break; sleep 0.1; done
kubectl wait --for=condition=Ready --timeout=5m "node/$1"`
