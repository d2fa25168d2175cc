//go:build e2e

package e2e

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"slipway/internal/node/revision"
)

const (
	vmNetwork = 11
	vmAddress = "10.214.11.12"
	vmTap     = "slipway-vm"
	// vmPatience suits a processor that is emulated.
	vmPatience = 15 * time.Minute
)

var vmRecipe = []string{"--quiet", "--variant=minbase", "--dpkgopt=force-unsafe-io",
	"--include=linux-image-cloud-amd64,systemd,systemd-sysv,dbus,udev,apparmor,openssh-server,iproute2,procps,iptables,nftables," +
		"podman,crun,docker.io,docker-cli,nfs-kernel-server",
	// Each test starts what it needs.
	`--customize-hook=chroot "$1" systemctl disable docker.service docker.socket containerd.service nfs-server.service`,
	`--customize-hook=chroot "$1" systemctl enable systemd-networkd.service`,
	`--customize-hook=printf '[Match]\nName=en*\n[Network]\nAddress=` + vmAddress + `/24\n' >"$1/etc/systemd/network/only.network"`,
	`--customize-hook=echo machine >"$1/etc/hostname"; echo 127.0.0.1 localhost machine >"$1/etc/hosts"; echo nameserver 10.214.11.1 >"$1/etc/resolv.conf"`,
	"trixie"}

// vm is an emulated Debian 13 machine, with a kernel of its own and no route out.
type vm struct {
	*cluster
	system string
	qemu   *exec.Cmd
}

// newVM makes the machine's disks and its link. The directory "data" of the cluster is at /dev/vdb.
func newVM(t *testing.T, c *cluster) *vm {
	t.Helper()
	m := &vm{cluster: c, system: filepath.Join(root, "out", "vm", revision.Hash(vmRecipe))}
	if _, err := os.Stat(m.system); err != nil {
		partial := m.system + ".partial"
		check(t, os.RemoveAll(partial))
		check(t, os.MkdirAll(partial, 0o755))
		c.try("mmdebstrap", append(vmRecipe, partial)...).ok(t)
		check(t, os.Rename(partial, m.system))
	}
	check(t, os.MkdirAll(c.path("data"), 0o755))
	c.try("mkfs.ext4", "-q", "-d", m.system, "system.img", "20G").ok(t)
	c.try("mkfs.ext4", "-q", "-d", "data", "data.img", "4G").ok(t)
	c.try("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "vm-key").ok(t)
	c.try("ip", "tuntap", "add", vmTap, "mode", "tap").ok(t)
	t.Cleanup(func() { c.try("ip", "link", "delete", vmTap).ok(t) })
	c.try("ip", "link", "set", vmTap, "up").ok(t)
	t.Cleanup(func() {
		m.cutPower()
		if t.Failed() {
			t.Log("the machine's console:\n" + m.console())
		}
	})
	return m
}

// boot returns once sshd answers. The cluster's own key is let in too, if it has one.
func (m *vm) boot(t *testing.T) {
	t.Helper()
	clusterKey, _ := os.ReadFile(m.path("key.pub"))
	keys := base64.StdEncoding.EncodeToString([]byte(m.read("vm-key.pub") + string(clusterKey)))
	m.qemu = m.command("qemu-system-x86_64", "-nodefaults", "-display", "none", "-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "6G",
		"-kernel", filepath.Join(m.system, "vmlinuz"), "-initrd", filepath.Join(m.system, "initrd.img"), "-serial", "file:console.log",
		"-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.set_credential_binary=ssh.authorized_keys.root:"+keys,
		"-drive", "file=system.img,format=raw,if=virtio,cache=unsafe", "-drive", "file=data.img,format=raw,if=virtio,cache=unsafe",
		"-device", "virtio-rng", "-nic", "tap,model=virtio-net-pci,script=no,downscript=no,ifname="+vmTap)
	m.qemu.Stderr = os.Stderr
	check(t, m.qemu.Start())
	eventually(t, 5*time.Minute, func() error {
		scanned := m.try("ssh-keyscan", "-t", "ed25519", vmAddress).stdout
		if !strings.Contains(scanned, "ssh-ed25519") {
			return errors.New("sshd does not answer")
		}
		m.write(t, "vm-host", scanned)
		return nil
	})
}

func (m *vm) console() string {
	text, _ := os.ReadFile(m.path("console.log"))
	return string(text)
}

func (m *vm) cutPower() {
	if m.qemu != nil && m.qemu.Process != nil {
		_ = m.qemu.Process.Kill()
		_ = m.qemu.Wait()
	}
}

func (m *vm) tryRun(script string) result {
	return m.feed(script, "ssh", "-F", os.DevNull, "-i", "vm-key", "-o", "UserKnownHostsFile=vm-host", "-o", "BatchMode=yes", "root@"+vmAddress, `bash -ec "$(cat)"`)
}

// run runs a script on the machine, as root.
func (m *vm) run(t *testing.T, script string) string {
	t.Helper()
	return m.tryRun(script).ok(t)
}

// awaitRun waits until a script succeeds. It asks seldom, as each try takes from the little speed that there is.
func (m *vm) awaitRun(t *testing.T, script string) (output string) {
	t.Helper()
	eventually(t, vmPatience, func() error {
		r := m.tryRun(script)
		if r.status != 0 {
			time.Sleep(5 * time.Second)
			return fmt.Errorf("%s: %s", script, r.all())
		}
		output = strings.TrimSpace(r.stdout)
		return nil
	})
	return output
}
