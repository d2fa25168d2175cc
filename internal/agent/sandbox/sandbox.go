// Package sandbox runs a throw-away etcd and API server on a control-plane node, from the node's own images.
// They have a network of their own with no way out, so they reach neither the cluster nor its webhooks.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"slipway/internal/agent/etcd"
	"slipway/internal/agent/host"
	"slipway/internal/agent/network"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

const (
	dir      = paths.DataDir + "/sandbox"
	dataDir  = dir + "/etcd"
	lockPath = paths.DataDir + "/sandbox.lock"
	// etcdAddress is etcd's default, in the sandbox's network.
	etcdAddress = "127.0.0.1:2379"
	startLimit  = 5 * time.Minute
)

// sandbox is one use of it.
type sandbox struct {
	revision *revision.Revision
	// pid is that of the process that holds its network.
	pid     int
	running sync.WaitGroup
	// fail ends all its programs, with a cause.
	fail context.CancelCauseFunc
}

func containerOf(component string) string { return "slipway-sandbox-" + component }

// with runs work in an empty sandbox, and leaves nothing of it.
func with(ctx context.Context, r *revision.Revision, work func(context.Context, *sandbox) error) (err error) {
	lock, err := os.Create(lockPath)
	if err != nil {
		return err
	}
	defer lock.Close()
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return errors.New("another command is reading a backup on this node; try again later")
	}
	for _, component := range []string{versions.APIServer, versions.Etcd} {
		host.RemoveContainer(ctx, containerOf(component))
	}
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s := &sandbox{revision: r}
	ctx, s.fail = context.WithCancelCause(ctx)
	defer s.running.Wait()
	defer s.fail(nil)
	if s.pid, err = network.Isolated(ctx); err != nil {
		return err
	}
	if err := work(ctx, s); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// start runs a component until ctx ends. If it exits before, the sandbox fails.
func (s *sandbox) start(ctx context.Context, name string, options []string, flags ...string) {
	component, _ := s.revision.Component(name)
	options = slices.Concat(host.Bind(dir, "rw"), []string{"--with-ns", fmt.Sprintf("network:/proc/%d/ns/net", s.pid)}, options)
	s.running.Go(func() {
		output, _ := host.RunNamed(ctx, containerOf(name), component.Image, nil, options, append([]string{name}, flags...))
		s.fail(fmt.Errorf("%s exited%s", name, process.Quote(output, 3)))
	})
}

func (s *sandbox) dial(ctx context.Context, address string) (net.Conn, error) {
	return network.In(s.pid, func() (net.Conn, error) { return (&net.Dialer{}).DialContext(ctx, "tcp", address) })
}

// startEtcd returns once it serves the data in dataDir.
func (s *sandbox) startEtcd(ctx context.Context, flags ...string) (*etcd.Client, error) {
	s.start(ctx, versions.Etcd, nil, append(flags, "--data-dir="+dataDir, "--quota-backend-bytes=-1", "--log-level=error",
		"--listen-client-urls=http://"+etcdAddress, "--advertise-client-urls=http://"+etcdAddress, "--listen-peer-urls=http://127.0.0.1:2380",
		"--heartbeat-interval=10", "--election-timeout=100")...)
	if err := s.await(ctx, etcdAddress); err != nil {
		return nil, err
	}
	client, err := etcd.ConnectPlain(s.dial, etcdAddress)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, client.Close)
	return client, retry.For(ctx, startLimit, 100*time.Millisecond, func(ctx context.Context) error { return client.Reset(ctx, nil) })
}

// await returns once something listens at an address.
func (s *sandbox) await(ctx context.Context, address string) error {
	return retry.For(ctx, startLimit, 50*time.Millisecond, func(ctx context.Context) error {
		conn, err := s.dial(ctx, address)
		if err == nil {
			conn.Close()
		}
		return err
	})
}

func write(name string, content []byte) (string, error) {
	path := filepath.Join(dir, name)
	return path, os.WriteFile(path, content, 0o600)
}
