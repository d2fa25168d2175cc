package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"time"

	"slipway/internal/node/paths"
	"slipway/internal/provider"
)

func (b *bench) kubeadmCluster(ctx context.Context) (err error) {
	secret := strings.ToLower(rand.Text())
	c := &kubeadmCluster{token: secret[:6] + "." + secret[6:22]}
	if c.timeline, err = newTimeline(b.logPath("kubeadm")); err != nil {
		return err
	}
	defer c.timeline.file.Close()
	if c.machines, err = b.newMachines(ctx); err != nil {
		return err
	}
	defer func() {
		ctx := context.WithoutCancel(ctx)
		for _, node := range c.nodes {
			if journal, err := c.shell(ctx, node, nil, journalScript); err == nil {
				_ = os.WriteFile(b.logPath(node.Name), []byte(journal), 0o644)
			}
		}
		err = errors.Join(err, c.Teardown(ctx))
	}()
	began := time.Now()
	c.timeline.note("creating")
	initBegan, err := c.found(ctx)
	if err != nil {
		return err
	}
	b.record("kubeadm create", time.Since(began).Seconds())
	b.record("kubeadm init and join", time.Since(initBegan).Seconds())
	// This comes first, since the controllers lose their leases in the outage and would delay it.
	if b.wants("unit") {
		seconds, err := c.replaceWorkers(ctx)
		if err != nil {
			return err
		}
		b.record("kubeadm replacement", seconds)
	}
	if b.wants("flag", "revert") {
		outage, err := c.editFlag(ctx)
		if err != nil {
			return err
		}
		b.record("kubeadm flag outage", outage)
	}
	return nil
}

// replaceWorkers grows the pool to three, and then times replacing them one at a time, as Slipway changes them.
func (c *kubeadmCluster) replaceWorkers(ctx context.Context) (float64, error) {
	c.nodes = append(c.nodes, provider.Machine{})
	if err := c.add(ctx, 3); err != nil {
		return 0, err
	}
	began := time.Now()
	c.timeline.note("replacing the workers")
	for place := 1; place <= 3; place++ {
		if err := c.replace(ctx, place); err != nil {
			return 0, err
		}
	}
	return time.Since(began).Seconds(), nil
}

const editScript = `cd /etc/kubernetes
sed 's/^\( *\)- kube-apiserver$/&\n\1- --` + goodFlag + `=2h/' manifests/kube-apiserver.yaml >edited
mv edited manifests/kube-apiserver.yaml
timeout 300 bash -c "until ` + runsWithGoodFlag + `; do sleep 0.5; done"`

func (c *kubeadmCluster) editFlag(ctx context.Context) (float64, error) {
	kubeconfig, err := c.shell(ctx, c.nodes[0], nil, "cat "+paths.AdminKubeconfig)
	if err != nil {
		return 0, err
	}
	api, err := newProber(kubeconfig, c.nodes[0].Address)
	if err != nil {
		return 0, err
	}
	c.timeline.note("editing the static pod")
	return api.outage(ctx, c.timeline, func() error { return c.run(ctx, 0, "the wait for the new process", editScript) })
}
