package awsbed

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"slipway/internal/sys/process"
)

// A bed has eight /24s. The first four are for the VPC.
const (
	elasticBlock = 6
	ownBlock     = 7
)

// network is the addresses and names that this machine holds for a bed.
type network struct {
	number int
	// id is the engine's network, if instances boot.
	id    string
	mu    sync.Mutex
	held  []string
	names map[string]string
}

func (n *network) prefix(block int) string { return fmt.Sprintf("10.215.%d.", 8*n.number+block) }
func (n *network) cidr() string            { return n.prefix(0) + "0/21" }

// VPC is the range for the spec's network.cidr.
func (b *Bed) VPC() string { return b.network.prefix(0) + "0/22" }

// Gateway is this machine's address, which instances reach too.
func (b *Bed) Gateway() string { return b.network.prefix(ownBlock) + "1" }

func run(program string, args ...string) (string, error) {
	output, err := process.Run(exec.Command(program, args...))
	return strings.TrimSpace(string(output)), err
}

func ip(args ...string) error {
	_, err := run("ip", args...)
	return err
}

func (b *Bed) startNetwork() {
	n := &network{number: b.options.Network, names: map[string]string{}}
	b.network = n
	b.t.Cleanup(func() {
		if err := n.release(); err != nil {
			b.t.Errorf("awsbed: %v", err)
		}
	})
	if !b.options.RecordsOnly {
		name, args := fmt.Sprint("slipway-test-aws-", n.number), []string{"network", "create", "--internal", "--subnet", n.cidr(), "--gateway", b.Gateway()}
		if engineName() == "podman" {
			args = append(args, "--disable-dns")
		}
		id, err := engine(append(args, name)...)
		b.check(err)
		n.id = id
	}
	// While no instance runs there is no bridge, and a call to one would take this machine's default route.
	b.check(ip("route", "replace", "unreachable", n.cidr(), "metric", "9999"))
	_, err := n.hold()
	b.check(err)
	b.startDNS()
}

// hold gives this machine one more address. Being on loopback, it is there before the bridge.
func (n *network) hold() (string, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	address := fmt.Sprint(n.prefix(ownBlock), len(n.held)+1)
	n.held = append(n.held, address)
	return address, ip("address", "replace", address+"/32", "dev", "lo")
}

// name makes a host known to instances and to this machine.
func (n *network) name(host, address string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names[strings.ToLower(host)] = address
	return n.writeHosts()
}

func (n *network) knows(host string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.names[host] != ""
}

func (n *network) writeHosts() error {
	// In place, since in a container the file is a mount.
	file, err := os.OpenFile("/etc/hosts", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		return err
	}
	old, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	mark, next := fmt.Sprintf(" # slipway-test-aws-%d\n", n.number), ""
	for line := range strings.Lines(string(old)) {
		if !strings.HasSuffix(line, mark) {
			next += strings.TrimSuffix(line, "\n") + "\n"
		}
	}
	for host, address := range n.names {
		next += address + " " + host + mark
	}
	_, err = file.WriteAt([]byte(next), 0)
	return errors.Join(err, file.Truncate(int64(len(next))))
}

func (n *network) release() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	var faults []error
	if n.id != "" {
		_, err := engine("network", "rm", n.id)
		faults = append(faults, err)
	}
	if n.held == nil {
		return errors.Join(faults...)
	}
	for _, address := range n.held {
		faults = append(faults, ip("address", "del", address+"/32", "dev", "lo"))
	}
	clear(n.names)
	return errors.Join(append(faults, n.writeHosts(), ip("route", "del", "unreachable", n.cidr(), "metric", "9999"))...)
}
