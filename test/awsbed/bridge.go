package awsbed

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway/internal/pki"
	"slipway/internal/sys/retry"
)

// bridge keeps one container for each instance. Bed.syncing guards it.
type bridge struct {
	machines map[string]*machine
	// volumes maps EBS's ids to the engine's.
	volumes sync.Map
}

type machine struct {
	container string
	running   bool
	// broken keeps a fault of the engine's from being reported again and again.
	broken bool
	booted Instance
}

func (b *Bed) startBridge() {
	b.bridge = &bridge{machines: map[string]*machine{}}
	if !b.options.RecordsOnly {
		b.check(ensureImage())
	}
	b.t.Cleanup(func() { b.followInstances(state{}) })
}

func (b *Bed) followInstances(now state) {
	var ends, starts errgroup.Group
	for id, m := range b.bridge.machines {
		if _, exists := now.instance(id); !exists {
			delete(b.bridge.machines, id)
			ends.Go(m.remove)
		}
	}
	// First, since a new instance may take the address or the volume of an old one.
	b.report(ends.Wait())
	for _, instance := range now.Instances {
		m := b.bridge.machines[instance.ID]
		if m == nil && instance.State == "running" && !instance.Unfinished && !b.options.RecordsOnly {
			m = &machine{}
			b.bridge.machines[instance.ID] = m
		}
		if m != nil && !m.broken {
			starts.Go(func() error {
				err := b.follow(m, instance)
				m.broken = err != nil
				return err
			})
		}
	}
	b.report(starts.Wait())
	for id, name := range b.bridge.volumes.Range {
		if !slices.Contains(now.Things, fmt.Sprint("volume ", id)) {
			b.bridge.volumes.Delete(id)
			_, err := engine("volume", "rm", name.(string))
			b.report(err)
		}
	}
}

func (b *Bed) report(err error) {
	if err != nil {
		b.t.Errorf("awsbed: %v", err)
	}
}

func (m *machine) remove() error {
	if m.container == "" {
		return nil
	}
	args := []string{"rm", "--force", "--volumes"}
	if engineName() == "podman" {
		args = append(args, "--time=0")
	}
	// The engine gives up on a killed container that takes more than a few seconds to end.
	return retry.For(context.Background(), time.Minute, time.Second, func(context.Context) error {
		_, err := engine(append(args, m.container)...)
		return err
	})
}

func (b *Bed) follow(m *machine, instance Instance) (err error) {
	if m.container == "" {
		if m.container, err = b.create(instance); err != nil {
			return err
		}
		m.booted = instance
	}
	if len(instance.Volumes) > 0 && !slices.Equal(instance.Volumes, m.booted.Volumes) {
		return fmt.Errorf("%s got %v after it booted, and a container cannot", instance.ID, instance.Volumes)
	}
	if m.running && (instance.State != "running" || instance.Reboots != m.booted.Reboots) {
		m.running, m.booted.Reboots = false, instance.Reboots
		_, err = engine("stop", "--time=30", m.container)
	}
	if !m.running && instance.State == "running" && err == nil {
		m.running = true
		_, err = engine("start", m.container)
	}
	return err
}

func (b *Bed) create(instance Instance) (string, error) {
	if !b.covers(instance.Address) {
		return "", fmt.Errorf("%s is at %s; give the VPC the bed's range, %s", instance.ID, instance.Address, b.VPC())
	}
	var userData bytes.Buffer
	zipper := gzip.NewWriter(&userData)
	_, _ = zipper.Write(instance.UserData)
	_ = zipper.Close()
	hostname, _, _ := strings.Cut(instance.Hostname, ".")
	// The local provider's files are what lets a container run systemd and kubelet, and fences it off from this machine's kernel.
	mounts := map[string]string{"/ami/container": filepath.Join(b.root, "internal/provider/local/rootfs"), "/ami/bed": filepath.Join(b.root, "test/awsbed/ami")}
	if instance.System == "al2023" {
		hostname = instance.Hostname
		maps.Copy(mounts, b.amazonLinuxFiles(instance))
	}
	args := append(creation("create"), "--tty", "--name=slipway-test-"+instance.ID, "--hostname="+hostname, "--restart=unless-stopped",
		"--stop-signal=SIGRTMIN+3",
		"--network="+b.network.id, "--ip="+instance.Address,
		"--mac-address="+append(net.HardwareAddr{2, 0x42}, net.ParseIP(instance.Address).To4()...).String(),
		"--cgroupns=private", "--pids-limit=-1", "--tmpfs=/run:exec,mode=755", "--tmpfs=/tmp:exec", "--volume=/var", "--device=/dev/kmsg",
		"--device-cgroup-rule=a *:* rwm",
		"--cap-add=ALL", "--cap-drop=SYS_RESOURCE", "--cap-drop=SYS_MODULE", "--cap-drop=SYS_TIME", "--cap-drop=SYS_RAWIO",
		"--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined", "--security-opt=label=disable",
		"--env=container="+engineName(), "--env=PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "--env=AWS_EC2_METADATA_SERVICE_ENDPOINT="+b.metadata,
		"--env=BED_SYSTEM="+instance.System, "--env=BED_CA="+string(b.authority[pki.ClusterCA+".crt"]),
		"--env=SLIPWAY_ISOLATED=true", "--env=SLIPWAY_ADDRESS="+instance.Address, "--env=SLIPWAY_NAMESERVERS="+b.Gateway(),
		"--env=SLIPWAY_USER_DATA="+base64.StdEncoding.EncodeToString(userData.Bytes()))
	for inside, outside := range mounts {
		if _, err := os.Stat(outside); err != nil {
			return "", err
		}
		args = append(args, "--volume="+outside+":"+inside+":ro")
	}
	for _, volume := range instance.Volumes {
		b.bridge.volumes.Store(volume, "slipway-test-"+volume)
		args = append(args, "--volume=slipway-test-"+volume+":/var/lib/etcd")
	}
	return engine(append(args, imageName, "/bin/sh", "/ami/bed/start.sh")...)
}

var minorPattern = regexp.MustCompile(`1\.\d+`)

func (b *Bed) program(minor, name string) string {
	return filepath.Join(b.root, "out", "binaries", minor, name)
}

// amazonLinuxFiles are what the EKS image has built in.
func (b *Bed) amazonLinuxFiles(instance Instance) map[string]string {
	pause, _ := filepath.Glob(filepath.Join(b.bundle(), runtime.GOARCH, "images", "pause_*.tar"))
	files := map[string]string{"/etc/eks/pause.tar": strings.Join(pause, " ")}
	for dir, names := range map[string]string{"/usr/bin/": "containerd containerd-shim-runc-v2 ctr runc kubelet", "/opt/cni/bin/": "ptp host-local loopback"} {
		for name := range strings.FieldsSeq(names) {
			files[dir+name] = b.program(minorPattern.FindString(instance.ImageName), name)
		}
	}
	return files
}
