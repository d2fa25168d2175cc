//go:build e2e

package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

func TestTheRunbooks(t *testing.T) {
	b, members, worker := newProd(t, 42, 3)
	c := b.cluster
	c.apply(t)
	volume, w := c.kept(t), startWriter(t, c)

	step(t, "AWorkerIsLost", func(t *testing.T) {
		b.lose(t, worker)
		next := b.add(t, 22)
		c.edit(t, worker, next)
		contains(t, c.follow(t, "A worker is lost", 1), "the data of claim default/data-keeper-0")
		worker = next
		equal(t, "the volume is the lost one", c.kept(t) == volume, false)
		volume = c.kept(t)
	})
	step(t, "AMemberIsLost", func(t *testing.T) {
		b.lose(t, members[0])
		w.getsThrough(t)
		next := b.add(t, 14)
		c.edit(t, members[0], next)
		c.follow(t, "A control-plane node is lost", 1)
		members[0] = next
		awaitEtcd(t, c, 3)
	})
	step(t, "TwoOfThreeAreLostWhileAWorkerIsOff", func(t *testing.T) {
		b.lose(t, members[0])
		w.getsThrough(t)
		b.lose(t, members[1])
		b.lose(t, worker)
		contains(t, c.slipway(t, "status"), "etcd has lost its quorum", "slipway restore latest")
		// A new host comes first, and the one that is left last.
		c.edit(t, members[0], b.add(t, 15))
		c.edit(t, members[1], b.add(t, 16))
		contains(t, c.follow(t, "The quorum is lost", 1), "with all that prod-control-plane-3 had", "prod-workers-2 is unreachable")
		w.lostNothing(t)
		c.powerOn(t, b.ids[worker])
		c.awaitOn(t, "workers-2", "systemctl is-active kubelet")
		c.follow(t, "The quorum is lost", 2)
		equal(t, "the volume", c.kept(t), volume)
		awaitEtcd(t, c, 3)
	})
	// What follows is slow, and needs no three.
	c.edit(t, b.prefix+"15, "+b.prefix+"16, ", "")
	c.apply(t)
	step(t, "EtcdIsFull", func(t *testing.T) { fillsUp(t, b, members[2]) })
	step(t, "AKeyHasLeaked", func(t *testing.T) {
		c.write(t, "leaked.kubeconfig", c.slipway(t, "kubeconfig", "--holder=bo"))
		c.write(t, "leaked.key", c.slipway(t, "backup", "key"))
		c.kubectl(t, "create", "secret", "generic", "early", "--from-literal=value="+marker)
		c.slipway(t, "backup", "--out", "before.backup")
		c.follow(t, "A key has leaked", 1)
		c.write(t, "kubeconfig", c.slipway(t, "kubeconfig"))
		c.write(t, "after.backup", c.try(engineName, "exec", b.ids[members[2]], "sh", "-c", "cat $(ls /var/backups/slipway/*-backup | tail -n1)").stdout)
		c.try(slipwayBin, "restore", "after.backup", "--identity=leaked.key", "--state", t.TempDir()).fails(t, "no key at hand opens it")

		c.slipway(t, "restore", "before.backup", "--yes")
		c.try(kubectlBin, "--kubeconfig=leaked.kubeconfig", unverified, "get", "nodes").fails(t, "You must be logged in")
		c.write(t, "kubeconfig", c.slipway(t, "kubeconfig"))
		lacks(t, c.snapshot(t, "last.backup"), "slipway-key-first", "keys/ca/first", "keys/service-account/first")
		equal(t, "the Secret", c.kubectl(t, "get", "secret", "early", "-o", "go-template={{.data.value | base64decode}}"), marker)
		equal(t, "the volume", c.kept(t), volume)
		c.planIsEmpty(t)
	})
}

func (b *hostBed) etcdOf(t *testing.T, member string) *etcd.Client {
	t.Helper()
	read := func(name string) []byte { return []byte(b.inside(t, member, "cat /etc/kubernetes/pki/etcd/"+name)) }
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{must(tls.X509KeyPair(read("healthcheck-client.crt"), read("healthcheck-client.key")))}}
	config.RootCAs.AppendCertsFromPEM(read("ca.crt"))
	client := must(etcd.New(etcd.Config{Endpoints: []string{"https://" + member + ":2379"}, TLS: config, Logger: zap.NewNop()}))
	t.Cleanup(func() { client.Close() })
	return client
}

// fillsUp writes until etcd's own quota of 2 GiB stops it, twice.
func fillsUp(t *testing.T, b *hostBed, member string) {
	c, store, value := b.cluster, b.etcdOf(t, member), strings.Repeat(rand.Text(), 50_000)
	fill := func(prefix string) {
		for i := 0; ; i++ {
			if _, err := store.Put(t.Context(), fmt.Sprintf("%s/%04d", prefix, i), value); errors.Is(err, rpctypes.ErrNoSpace) {
				break
			} else if !errors.Is(err, rpctypes.ErrTimeout) {
				check(t, err)
			}
		}
		c.await(t, time.Minute, "sh", "-c", `"$0" status | grep 'etcd is full, at 2.. GiB of 2.0 GiB'`, slipwayBin)
		c.try(kubectlBin, "create", "configmap", "refused").fails(t, "database space exceeded")
	}
	c.kubectl(t, "create", "configmap", "spare")
	w := startWriter(t, c)
	fill("/junk/a")
	c.kubectl(t, "delete", "configmap", "spare")
	must(store.Delete(t.Context(), "/junk/a/00", etcd.WithPrefix()))
	w.getsThrough(t)

	fill("/junk/b")
	c.edit(t, "    endpoint:", "    etcd: {args: {quota-backend-bytes: 4294967296}}\n    endpoint:")
	contains(t, c.follow(t, "etcd is full", 1), "of 4.0 GiB")
	w.getsThrough(t)
	w.lostNothing(t)

	// The API server would compact within five minutes.
	deleted := must(store.Delete(t.Context(), "/junk/", etcd.WithPrefix()))
	must(store.Compact(t.Context(), deleted.Header.Revision))
	c.await(t, 2*time.Minute, "sh", "-c", `"$0" status | grep 'etcd takes [0-9.]* MiB'`, slipwayBin)
}
