//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const hostImage = "localhost/slipway-test-host:1"

// hostBed is bare hosts: containers with a base system, systemd, sudo and sshd,
// on a network with no route out.
type hostBed struct {
	*cluster
	prefix string
	ids    map[string]string
}

func newHostBed(t *testing.T, name string, network int) *hostBed {
	t.Helper()
	b := &hostBed{prefix: fmt.Sprintf("10.214.%d.", network), ids: map[string]string{}}
	bridge := "slipway-test-" + name
	plain := &cluster{dir: t.TempDir()}
	if plain.try(engineName, "image", "inspect", hostImage).status != 0 {
		plain.try("mmdebstrap", "--quiet", "--variant=minbase", "--include=systemd,systemd-sysv,openssh-server,sudo,iproute2,procps", "--dpkgopt=force-unsafe-io",
			`--customize-hook=chroot "$1" useradd --create-home admin`, `--customize-hook=echo 'admin ALL=(ALL) NOPASSWD: ALL' >"$1/etc/sudoers.d/admin"`,
			"trixie", "host.tar").ok(t)
		plain.engine(t, "import", "host.tar", hostImage)
	}
	plain.engine(t, "network", "create", "--internal", "--subnet", b.prefix+"0/24", "--gateway", b.prefix+"1", bridge)
	// Registered before the cluster's own, so that it runs after the delete.
	t.Cleanup(func() {
		if t.Failed() && os.Getenv("SLIPWAY_E2E_KEEP") != "" {
			return
		}
		for _, id := range b.ids {
			plain.try(engineName, "kill", id)
			plain.await(t, time.Minute, engineName, "rm", "--force", "--volumes", id)
		}
		plain.engine(t, "network", "rm", bridge)
	})
	b.cluster = newCluster(t, name, network)
	b.try("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key").ok(t)
	b.write(t, "known_hosts", "")
	b.edit(t, fmt.Sprintf("{local: {isolated: true, subnet: %s0/24}}", b.prefix), "{ssh: {user: admin, identityFile: key, knownHostsFile: known_hosts}}")
	return b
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

// add boots a host, trusts its key, and returns its address.
func (b *hostBed) add(t *testing.T, number int) string {
	t.Helper()
	address := fmt.Sprint(b.prefix, number)
	boot := must(os.ReadFile(filepath.Join(root, "internal/provider/local/rootfs/usr/local/sbin/slipway-boot.sh")))
	args := []string{"run", "--security-opt=systempaths=unconfined"}
	if engineName == "podman" {
		args = []string{"--runtime=runc", "run", "--systemd=false", "--security-opt=unmask=ALL", "--ulimit=nofile=20000:20000", "--ulimit=nproc=30000:30000"}
	}
	b.ids[address] = b.engine(t, append(args, "--detach", "--tty", "--network=slipway-test-"+b.name, "--ip="+address, fmt.Sprint("--hostname=host", number),
		"--cgroupns=private", "--pids-limit=-1", "--tmpfs=/run:exec,mode=755", "--tmpfs=/tmp", "--volume=/var", "--device=/dev/kmsg", "--device-cgroup-rule=a *:* rwm",
		"--cap-add=ALL", "--cap-drop=SYS_RESOURCE", "--cap-drop=SYS_MODULE", "--cap-drop=SYS_TIME", "--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined",
		"--env=container="+engineName, "--env=PATH=/usr/sbin:/usr/bin", "--env=SLIPWAY_ISOLATED=true", "--env=SLIPWAY_ADDRESS="+address, "--env=SLIPWAY_NAMESERVERS="+b.prefix+"1",
		"--env=SLIPWAY_USER_DATA=H4sIAAAAAAAAAwMAAAAAAAAAAAA=", "--env=PUBLIC_KEY="+b.read("key.pub"), "--env=BOOT="+string(boot), hostImage, "/bin/sh", "-c", hostStart)...)
	b.await(t, time.Minute, engineName, "exec", b.ids[address], "systemctl", "is-active", "ssh")
	b.write(t, "known_hosts", b.read("known_hosts")+address+" "+b.inside(t, address, "cat /etc/ssh/ssh_host_ecdsa_key.pub")+"\n")
	return address
}

// inside runs a script on a host without SSH or Slipway.
func (b *hostBed) inside(t *testing.T, address, script string) string {
	t.Helper()
	return strings.TrimSpace(b.engine(t, "exec", b.ids[address], "sh", "-ec", script))
}
