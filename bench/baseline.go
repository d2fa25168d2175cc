package main

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"time"

	"slipway/internal/node/paths"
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
	if !b.wants("flag", "revert") {
		return nil
	}
	lost, err := c.editFlag(ctx)
	if err == nil {
		b.record("kubeadm flag outage", lost.api)
		b.record("kubeadm flag until a Service", lost.services)
	}
	return err
}

const editScript = `cd /etc/kubernetes
sed 's/^\( *\)- kube-apiserver$/&\n\1- --` + goodFlag + `=2h/' manifests/kube-apiserver.yaml >edited
mv edited manifests/kube-apiserver.yaml
timeout 300 bash -c "until ` + runsWithGoodFlag + `; do sleep 0.5; done"`

func (c *kubeadmCluster) editFlag(ctx context.Context) (downtime, error) {
	kubeconfig, err := c.shell(ctx, c.nodes[0], nil, "cat "+paths.AdminKubeconfig)
	if err != nil {
		return downtime{}, err
	}
	api, err := newProber(kubeconfig, c.nodes[0].Address)
	if err != nil {
		return downtime{}, err
	}
	c.timeline.note("editing the static pod")
	edit := func() error { return c.run(ctx, 0, "the wait for the new process", editScript) }
	return api.downtime(ctx, c.timeline, edit, func(address string) error { return c.awaitDNS(ctx, 1, address) })
}
