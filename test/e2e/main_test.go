//go:build e2e

// Package e2e tests Slipway on real clusters, as its users use it. Run it with
// `make e2e`, from the repository's root. A missing tool fails it.
package e2e

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

var (
	root, _    = os.Getwd()
	slipwayBin = cmp.Or(os.Getenv("SLIPWAY_E2E_BINARY"), filepath.Join(root, "bin", "slipway"))
	agentBin   = filepath.Join(root, "bin", "slipway-linux-"+runtime.GOARCH)
	bundleDir  = cmp.Or(os.Getenv("SLIPWAY_E2E_BUNDLE"), filepath.Join(root, "out", "bundle"))
	kubectlBin = filepath.Join(bundleDir, runtime.GOARCH, "bin", "kubectl")
	engineName = os.Getenv("SLIPWAY_ENGINE")
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == nodeServicesArg {
		runNodeServices()
	}
	for _, tool := range []string{slipwayBin, kubectlBin} {
		if _, err := os.Stat(tool); err != nil {
			fmt.Fprintf(os.Stderr, "%v; run the tests with make e2e\n", err)
			os.Exit(1)
		}
	}
	if _, err := exec.LookPath("podman"); engineName == "" && err == nil {
		engineName = "podman"
	}
	engineName = cmp.Or(engineName, "docker")
	// Nothing of the machine's own may lead a test to real AWS, or through a proxy.
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") || strings.HasSuffix(strings.ToLower(name), "_proxy") || name == "SSH_AUTH_SOCK" {
			os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"SLIPWAY_ENGINE": engineName, "SLIPWAY_BUNDLE": bundleDir} {
		os.Setenv(name, value)
	}
	os.Exit(m.Run())
}

// eventually waits for a condition, and fails with its last complaint.
func eventually(t *testing.T, limit time.Duration, condition func() error) {
	t.Helper()
	for deadline := time.Now().Add(limit); ; time.Sleep(250 * time.Millisecond) {
		err := condition()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", limit, err)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n got: %v\nwant: %v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if i := strings.Index(text, part); i >= 0 {
			t.Fatalf("%q should not be in:\n%s", part, text[max(0, i-500):min(len(text), i+500)])
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// step runs one part of a scenario. Later parts build on it, so a failure ends the scenario.
func step(t *testing.T, name string, part func(t *testing.T)) {
	t.Helper()
	if !t.Run(name, part) {
		t.FailNow()
	}
}

// listen binds an address that may not exist yet, such as a cluster's gateway.
func listen(t *testing.T, address string) net.Listener {
	t.Helper()
	config := net.ListenConfig{Control: func(_, _ string, conn syscall.RawConn) error {
		return conn.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_FREEBIND, 1) })
	}}
	listener, err := config.Listen(context.Background(), "tcp4", address)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// serve returns the host:port at which a handler answers.
func serve(t *testing.T, host string, handler http.Handler) string {
	t.Helper()
	listener := listen(t, host+":0")
	go func() { _ = (&http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
	return listener.Addr().String()
}

func freePort(t *testing.T) string {
	t.Helper()
	listener := listen(t, "127.0.0.1:0")
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

// daemon runs a program until the test ends, with its output in a file.
func daemon(t *testing.T, logFile string, env []string, name string, args ...string) {
	t.Helper()
	log := must(os.Create(logFile))
	command := exec.Command(name, args...)
	command.Stdout, command.Stderr, command.Env = log, log, append(os.Environ(), env...)
	check(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		log.Close()
	})
}
