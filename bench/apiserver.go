package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"slipway/internal/kube"
	"slipway/internal/pki"
	"slipway/internal/sys/retry"
)

// apiServer is a real kube-apiserver with its etcd, on loopback.
type apiServer struct {
	dir      pki.Dir
	keys     pki.Keys
	address  string
	daemons  []*exec.Cmd
	requests atomic.Int64
}

// withAPIServer gives work a server of its own.
func (b *bench) withAPIServer(ctx context.Context, name string, work func(context.Context, *apiServer) error) error {
	log, err := os.Create(b.logPath("api-server-" + name))
	if err != nil {
		return err
	}
	defer log.Close()
	var server apiServer
	defer server.stop()
	if err := server.start(ctx, b.binaries, log); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	return work(ctx, &server)
}

func (s *apiServer) start(ctx context.Context, binaries string, log io.Writer) error {
	if err := s.makeKeys(); err != nil {
		return err
	}
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	etcd, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	s.address = "https://127.0.0.1:" + ports[2]
	for _, args := range [][]string{
		{"etcd", "--data-dir=" + s.dir.Path("data"), "--listen-client-urls=" + etcd, "--advertise-client-urls=" + etcd,
			"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer},
		{"kube-apiserver", "--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + ports[2],
			"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/12",
			"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--client-ca-file=" + s.dir.Path("ca.crt"),
			"--tls-cert-file=" + s.dir.Path("server.crt"), "--tls-private-key-file=" + s.dir.Path("server.key"),
			"--service-account-issuer=" + s.address, "--service-account-key-file=" + s.dir.Path("sa.pub"),
			"--service-account-signing-key-file=" + s.dir.Path("sa.key")},
	} {
		daemon := exec.Command(filepath.Join(binaries, args[0]), args[1:]...)
		daemon.Stdout, daemon.Stderr = log, log
		if err := daemon.Start(); err != nil {
			return fmt.Errorf("%w; hack/binaries.sh gathers it", err)
		}
		s.daemons = append(s.daemons, daemon)
	}
	admin, err := s.client("admin", "system:masters")
	if err != nil {
		return err
	}
	return retry.For(ctx, 5*time.Minute, 200*time.Millisecond, func(ctx context.Context) error {
		_, err := admin.Core.Namespaces().Get(ctx, "default", meta.GetOptions{})
		return errors.Join(err, admin.Core.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error())
	})
}

func (s *apiServer) makeKeys() error {
	dir, err := os.MkdirTemp("", "slipway-bench-")
	if err != nil {
		return err
	}
	s.dir = pki.Dir(dir)
	if s.keys, err = pki.NewKeys(); err != nil {
		return err
	}
	for name, data := range s.keys {
		if err := s.dir.Write(name, data); err != nil {
			return err
		}
	}
	return s.dir.Ensure([]pki.Leaf{{CertFile: "server.crt", KeyFile: "server.key", Authority: pki.ClusterCA, Lifetime: time.Hour,
		Subject: pki.Subject{Name: "kube-apiserver", Hosts: []string{"127.0.0.1"}}}}, time.Now())
}

func freePorts(count int) (ports []string, err error) {
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // Held until the end, so that no port comes twice.
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		ports = append(ports, port)
	}
	return ports, nil
}

func (s *apiServer) stop() {
	for _, daemon := range s.daemons {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	}
	os.RemoveAll(string(s.dir))
}

// client has a connection of its own, and its requests are counted.
func (s *apiServer) client(user, group string) (*kube.Client, error) {
	cert, key, err := s.keys.Credential(user, []string{group}, time.Hour)
	if err != nil {
		return nil, err
	}
	return kube.New(&rest.Config{Host: s.address, TLSClientConfig: rest.TLSClientConfig{CAData: s.keys["ca.crt"], CertData: cert, KeyData: key},
		WrapTransport: func(next http.RoundTripper) http.RoundTripper { return counter{next, &s.requests} }})
}

type counter struct {
	next  http.RoundTripper
	count *atomic.Int64
}

func (c counter) RoundTrip(request *http.Request) (*http.Response, error) {
	c.count.Add(1)
	return c.next.RoundTrip(request)
}

func (s *apiServer) peakMemory() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.daemons[1].Process.Pid))
	if err != nil {
		return 0, err
	}
	return memoryIn(string(status), "VmHWM")
}
