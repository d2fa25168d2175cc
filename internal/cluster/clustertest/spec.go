package clustertest

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"slipway/internal/artifact"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/atomicfile"
)

// Name is that of the simulated cluster.
const Name = "sim"

// A file with the content Bad fails a node's checks at once, and one with BadLater only at a later look.
// "bad on NODE" fails on that node alone. A ConfigMap called Bad breaks the cluster's checks.
const (
	Bad      = "bad"
	BadLater = "bad later"
	// BadForPods fails the checks of workloads, which a first boot leaves out.
	BadForPods = "bad for pods"
)

// Kernel is the package that needs a reboot.
const Kernel = "linux-image-amd64"

// Spec is the part of a spec that simulations vary. An empty text leaves its field out.
type Spec struct {
	// Provider is local, ssh, aws or eks.
	Provider string
	// Upgraded moves it from Kubernetes 1.33 to 1.34.
	Upgraded     bool
	ControlPlane Pool
	Pools        []Pool
	// Flag is a value for a flag of the API server.
	Flag string
	// Addon is the YAML of an add-on's objects, on one line each.
	Addon []string
	// More holds further lines of the spec.
	More string
}

// Pool is one pool of a Spec.
type Pool struct {
	Name string
	// Count is the least number of nodes. With Max, the pool is autoscaled.
	Count, Max, MaxUnavailable, MaxSurge int
	// Hosts takes the place of Count on ssh.
	Hosts []string
	// Each of these is the content of something that costs more to change than the one before.
	File, Secret, Unit, BootFile, UserData string
	Label                                  string
	Soak                                   string
	// IgnoreSecret gives the secret onChange: ignore.
	IgnoreSecret bool
	// More holds further fields of the pool, and MoreNode of its node.
	More, MoreNode string
}

// dir holds the bundles and the agent. Main sets it.
var dir string

// Main is the TestMain of a package that simulates.
func Main(m *testing.M) {
	var err error
	if dir, err = os.MkdirTemp("", "clustertest"); err == nil {
		err = cmp.Or(writeBundle("1.33.4"), writeBundle("1.34.3"), writeAgent())
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	debug.SetGCPercent(1000) // The heap is small, and nearly all garbage.
	m.Run()
}

func writeBundle(name string) error {
	version, _ := versions.Parse(name)
	bundle, err := artifact.NewWriter(context.Background(), filepath.Join(dir, name), version)
	add := func(kind artifact.Kind, name string) {
		err = cmp.Or(err, bundle.Add(artifact.Key{Kind: kind, Arch: arch, Name: name}, func(w io.Writer) error {
			_, err := fmt.Fprint(w, name, version)
			return err
		}))
	}
	for _, program := range versions.Binaries() {
		add(artifact.Binary, program)
	}
	for _, image := range version.Images() {
		add(artifact.Image, image)
	}
	return err
}

// writeAgent writes the smallest file that passes for a program, since hashing a real one is slow.
func writeAgent() error {
	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: uint32(elf.EV_CURRENT), Ehsize: 64}
	copy(header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)))
	var program bytes.Buffer
	path := filepath.Join(dir, "agent")
	err := binary.Write(&program, binary.LittleEndian, header)
	program.WriteString(protocol.Banner)
	return cmp.Or(err, os.WriteFile(path, program.Bytes(), 0o600), os.Setenv("SLIPWAY_AGENT", path))
}

// YAML returns the spec, with its Secrets.
func (s Spec) YAML() string {
	version := "1.33.4"
	if s.Upgraded {
		version = "1.34.3"
	}
	var text, secrets strings.Builder
	fmt.Fprintf(&text, "apiVersion: slipway/v1\nkind: Cluster\nmetadata: {name: %s}\nspec:\n", Name)
	fmt.Fprintf(&text, "  artifacts: {bundle: %q}\n  kubernetes: {version: %q}\n  %s\n", filepath.Join(dir, version), version[:4], s.More)
	members := s.size("control-plane", cmp.Or(s.ControlPlane.Count, 1), s.ControlPlane.Hosts)
	if s.Provider == "ssh" {
		text.WriteString("  provider: {ssh: {}}\n")
		members += " endpoint: {name: api.test},"
	} else if s.Provider != "" && s.Provider != "local" {
		fmt.Fprintf(&text, "  state: s3://slipway-state\n  provider: {%s: {region: eu-west-1}}\n", s.Provider)
	}
	if s.Provider != "eks" {
		fmt.Fprintf(&text, "  controlPlane: {%s apiServer: {args: {event-ttl: %s}}, node: %s}\n",
			members, cmp.Or(s.Flag, "1h"), s.ControlPlane.node("control-plane", s.Provider, &secrets))
	}
	if s.Addon != nil {
		fmt.Fprintf(&text, "  addons: [{name: app, manifests: [%q]}]\n", writeAddon(s.Addon))
	}
	text.WriteString("  pools: [\n")
	for _, pool := range s.Pools {
		size := s.size(pool.Name, pool.Count, pool.Hosts)
		if pool.Max > 0 {
			size = fmt.Sprintf("min: %d, max: %d,", pool.Count, pool.Max)
		} else if strings.Contains(pool.More, "karpenter") {
			size = ""
		}
		rollout := fmt.Sprint("maxUnavailable: ", cmp.Or(pool.MaxUnavailable, 1))
		if pool.Soak != "" {
			rollout += ", soak: " + pool.Soak
		}
		if pool.MaxSurge > 0 {
			rollout += fmt.Sprint(", maxSurge: ", pool.MaxSurge)
		}
		fmt.Fprintf(&text, "    {name: %s, %s labels: {tier: %q}, node: %s, rollout: {%s}, %s},\n",
			pool.Name, size, pool.Label, pool.node(pool.Name, s.Provider, &secrets), rollout, pool.More)
	}
	return text.String() + "    ]\n" + secrets.String()
}

func (s Spec) size(pool string, count int, hosts []string) string {
	if s.Provider != "ssh" {
		return fmt.Sprint("count: ", count, ",")
	}
	if hosts == nil {
		for i := range count {
			hosts = append(hosts, fmt.Sprintf("%s-%d.test", pool, i+1))
		}
	}
	return "hosts: [" + strings.Join(hosts, ", ") + "],"
}

// BootFile is read only at boot.
const BootFile = "/etc/modprobe.d/app.conf"

func (p Pool) node(name, provider string, secrets io.Writer) string {
	var files, more []string
	if p.File != "" {
		files = append(files, fmt.Sprintf("{path: /etc/app.conf, content: %q}", p.File))
	}
	if p.BootFile != "" {
		files = append(files, fmt.Sprintf("{path: %s, content: %q}", BootFile, p.BootFile))
	}
	if p.Secret != "" {
		onChange := ""
		if p.IgnoreSecret {
			onChange = ", onChange: ignore"
		}
		files = append(files, fmt.Sprintf("{path: /etc/token, from: {secret: {name: %s, key: token}%s}}", name, onChange))
		fmt.Fprintf(secrets, "---\n{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {token: %q}}\n", name, p.Secret)
	}
	if p.Unit != "" {
		more = append(more, fmt.Sprintf("units: [{name: app.service, enable: true, content: %q}],", "[Service]\nExecStart=/bin/app "+p.Unit))
	}
	if p.UserData != "" && provider == "ssh" { // A host takes none, but this needs a replacement too.
		more = append(more, fmt.Sprintf("mounts: [{path: /var/lib/containerd, what: /dev/%s}],", p.UserData))
	} else if p.UserData != "" {
		more = append(more, fmt.Sprintf("userData: [{name: app, content: %q}],", "#!/bin/sh\n"+p.UserData))
	}
	return fmt.Sprintf("{files: [%s], %s %s}", strings.Join(files, ", "), strings.Join(more, " "), p.MoreNode)
}

func writeAddon(objects []string) string {
	path := filepath.Join(dir, revision.Hash(objects)+".yaml")
	if _, err := os.Stat(path); err != nil {
		if err := atomicfile.Write(path, []byte(strings.Join(objects, "\n---\n")), 0o600); err != nil {
			panic(err)
		}
	}
	return path
}
