package main

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"slipway/internal/kube"
	"slipway/internal/node/systemd"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

func (b *bench) backups(ctx context.Context) error {
	return b.withCluster(ctx, "backups", design{workers: 1}, func(c *slipwayCluster) error {
		if _, _, err := c.apply(ctx); err != nil {
			return err
		}
		if err := c.backUpAndRestore(ctx, "empty"); err != nil {
			return err
		}
		if err := c.fill(ctx); err != nil {
			return err
		}
		// The restored member then makes a scheduled backup, and sends it to the worker.
		c.design.backups, c.memory = true, 0
		if err := c.backUpAndRestore(ctx, "large"); err != nil {
			return err
		}
		c.record("large CLI memory", c.memory)
		return c.agentsPeak(ctx)
	})
}

func (c *slipwayCluster) backUpAndRestore(ctx context.Context, size string) error {
	file := filepath.Join(c.home, size+".backup")
	for _, args := range [][]string{{"backup", "--out", file}, {"restore", file, "--yes"}} {
		seconds, _, err := c.timed(ctx, c.design, args...)
		if err != nil {
			return err
		}
		c.record(size+" "+args[0], seconds)
	}
	return nil
}

// fill stores 1 GiB of random text, in ConfigMaps of 512 KiB.
func (c *slipwayCluster) fill(ctx context.Context) error {
	text, err := process.Run(c.command(ctx, "kubeconfig", "--name", "bench"))
	if err != nil {
		return err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(text)
	if err != nil {
		return err
	}
	config.ContentType = "application/vnd.kubernetes.protobuf"
	api, err := kube.New(config)
	if err != nil {
		return err
	}
	writing, ctx := errgroup.WithContext(ctx)
	writing.SetLimit(4)
	for i := range 2048 {
		writing.Go(func() error {
			random := make([]byte, 256<<10)
			_, _ = rand.Read(random) // It never fails.
			filler := &core.ConfigMap{ObjectMeta: meta.ObjectMeta{Name: fmt.Sprint("filler-", i)}, Data: map[string]string{"text": hex.EncodeToString(random)}}
			_, err := api.Core.ConfigMaps(meta.NamespaceDefault).Create(ctx, filler, meta.CreateOptions{})
			return err
		})
	}
	return writing.Wait()
}

// agentsPeak records the most that a node's service has held, once a scheduled backup has reached the worker.
func (c *slipwayCluster) agentsPeak(ctx context.Context) error {
	if err := retry.For(ctx, 10*time.Minute, time.Second, func(ctx context.Context) error {
		_, err := c.on(ctx, "workers-1", "ls /var/backups/slipway/copies/*-backup")
		return err
	}); err != nil {
		return err
	}
	var most float64
	for _, node := range c.nodes() {
		status, err := c.on(ctx, node, "cat /proc/$(systemctl show --value --property=MainPID "+systemd.AgentUnit+")/status")
		if err != nil {
			return err
		}
		peak, err := memoryIn(status, "VmHWM")
		if err != nil {
			return err
		}
		most = max(most, peak)
	}
	c.record("large agent memory", most)
	return nil
}
