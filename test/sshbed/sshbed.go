// Package sshbed makes bare hosts: containers with a base system, systemd, sudo and sshd, on a network with no route out.
package sshbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

const image = "localhost/slipway-test-host:1"

// Provider is the spec's provider for these hosts, with paths that start at the bed's Dir.
const Provider = "{ssh: {user: admin, identityFile: key, knownHostsFile: known_hosts}}"

// Bed is one network of hosts.
type Bed struct {
	// Engine is podman or docker. Repository is the root of Slipway's source.
	Engine, Repository string
	// Dir gets the files key and known_hosts.
	Dir string
	// Network names it, and Prefix starts its addresses, as in "10.214.5.".
	Network, Prefix string
	// Containers holds the id of each host, by its address.
	Containers map[string]string
}

func (b *Bed) engine(ctx context.Context, args ...string) (string, error) {
	output, err := process.Output(ctx, b.Engine, args...)
	return strings.TrimSpace(string(output)), err
}

// Start makes the network and the login's key, and the hosts' image if that is missing.
func (b *Bed) Start(ctx context.Context) error {
	b.Containers = map[string]string{}
	if _, missing := b.engine(ctx, "image", "inspect", image); missing != nil {
		if err := b.buildImage(ctx); err != nil {
			return err
		}
	}
	if _, err := process.Output(ctx, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(b.Dir, "key")); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(b.Dir, "known_hosts"), nil, 0o600); err != nil {
		return err
	}
	_, err := b.engine(ctx, "network", "create", "--internal", "--subnet", b.Prefix+"0/24", "--gateway", b.Prefix+"1", b.Network)
	return err
}

func (b *Bed) buildImage(ctx context.Context) error {
	archive := filepath.Join(b.Dir, "host.tar")
	defer os.Remove(archive)
	_, err := process.Output(ctx, "mmdebstrap", "--quiet", "--variant=minbase", "--dpkgopt=force-unsafe-io",
		"--include=systemd,systemd-sysv,openssh-server,sudo,iproute2,procps",
		`--customize-hook=chroot "$1" useradd --create-home admin`,
		`--customize-hook=echo 'admin ALL=(ALL) NOPASSWD: ALL' >"$1/etc/sudoers.d/admin"`,
		"trixie", archive)
	if err == nil {
		_, err = b.engine(ctx, "import", archive, image)
	}
	return err
}

// Close removes the hosts and their network.
func (b *Bed) Close(ctx context.Context) (err error) {
	for _, id := range b.Containers {
		_, _ = b.engine(ctx, "kill", id) // It may have stopped.
		err = errors.Join(err, retry.For(ctx, time.Minute, 250*time.Millisecond, func(ctx context.Context) error {
			_, err := b.engine(ctx, "rm", "--force", "--volumes", id)
			return err
		}))
	}
	_, networkErr := b.engine(ctx, "network", "rm", b.Network)
	return errors.Join(err, networkErr)
}

// hostStart fences the container off from this machine's kernel with the local
// provider's own script, and gives it keys as a cloud image would.
const hostStart = `set -e
if [ ! -e /home/admin/.ssh ]; then
	rm /etc/ssh/ssh_host_*; ssh-keygen -A
	install -d -o admin /home/admin/.ssh; echo "$PUBLIC_KEY" >/home/admin/.ssh/authorized_keys
	mkdir -p /etc/systemd/system/cri-containerd-.scope.d
	printf '[Install]\nWantedBy=multi-user.target\n[Service]\nExecStart=true\n' >/etc/systemd/system/slipway-halt-shims.service
fi
exec sh -c "$BOOT"`

// Add boots a host, trusts its key, and returns its address.
func (b *Bed) Add(ctx context.Context, number int) (address string, err error) {
	address = fmt.Sprint(b.Prefix, number)
	boot, bootErr := os.ReadFile(filepath.Join(b.Repository, "internal/provider/local/rootfs/usr/local/sbin/slipway-boot.sh"))
	publicKey, keyErr := os.ReadFile(filepath.Join(b.Dir, "key.pub"))
	known, knownErr := os.ReadFile(filepath.Join(b.Dir, "known_hosts"))
	if err := errors.Join(bootErr, keyErr, knownErr); err != nil {
		return "", err
	}
	args := []string{"run", "--security-opt=systempaths=unconfined"}
	if b.Engine == "podman" {
		args = []string{"--runtime=runc", "run", "--systemd=false", "--security-opt=unmask=ALL", "--ulimit=nofile=20000:20000", "--ulimit=nproc=30000:30000"}
	}
	id, err := b.engine(ctx, append(args,
		"--detach", "--tty", "--network="+b.Network, "--ip="+address, fmt.Sprint("--hostname=host", number),
		"--cgroupns=private", "--pids-limit=-1", "--tmpfs=/run:exec,mode=755", "--tmpfs=/tmp", "--volume=/var",
		"--device=/dev/kmsg", "--device-cgroup-rule=a *:* rwm",
		"--cap-add=ALL", "--cap-drop=SYS_RESOURCE", "--cap-drop=SYS_MODULE", "--cap-drop=SYS_TIME",
		"--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined",
		"--env=container="+b.Engine, "--env=PATH=/usr/sbin:/usr/bin", "--env=SLIPWAY_ISOLATED=true", "--env=SLIPWAY_ADDRESS="+address,
		"--env=SLIPWAY_NAMESERVERS="+b.Prefix+"1", "--env=SLIPWAY_USER_DATA=H4sIAAAAAAAAAwMAAAAAAAAAAAA=",
		"--env=PUBLIC_KEY="+string(publicKey), "--env=BOOT="+string(boot),
		image, "/bin/sh", "-c", hostStart)...)
	if err != nil {
		return "", err
	}
	b.Containers[address] = id
	var hostKey string
	if err := retry.For(ctx, time.Minute, 250*time.Millisecond, func(ctx context.Context) (err error) {
		hostKey, err = b.engine(ctx, "exec", id, "sh", "-c", "systemctl --quiet is-active ssh && cat /etc/ssh/ssh_host_ecdsa_key.pub")
		return err
	}); err != nil {
		return "", err
	}
	return address, os.WriteFile(filepath.Join(b.Dir, "known_hosts"), fmt.Appendln(known, address, hostKey), 0o600)
}
