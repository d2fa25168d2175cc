package awsbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

func engineName() string {
	if chosen := os.Getenv("SLIPWAY_ENGINE"); chosen != "" {
		return chosen
	} else if _, err := exec.LookPath("podman"); err == nil {
		return "podman"
	}
	return "docker"
}

func engine(args ...string) (string, error) { return run(engineName(), args...) }

// creation starts the arguments of a command that makes a container.
func creation(verb string) []string {
	if engineName() == "podman" {
		return []string{"--runtime=runc", verb, "--systemd=false", "--security-opt=unmask=ALL", "--ulimit=nofile=20000:20000", "--ulimit=nproc=30000:30000"}
	}
	return []string{verb, "--security-opt=systempaths=unconfined"}
}

const (
	// What the local provider builds its system from.
	basePackages = "systemd,systemd-sysv,dbus,cloud-init,iproute2,nftables,iptables,procps,curl,ca-certificates,libseccomp2,tzdata"
	imageName    = "localhost/slipway-test-ami:1"
	addSSH       = `apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends openssh-server &&
		apt-get clean && rm -rf /var/lib/apt/lists/* /etc/ssh/ssh_host_*`
)

// ensureImage makes a stock Debian with cloud-init and sshd. It starts from
// the local provider's bare system if that is there, which saves a minute.
var ensureImage = sync.OnceValue(func() error {
	if _, err := engine("image", "inspect", imageName); err == nil {
		return nil
	}
	found, err := engine("images", "--quiet", "localhost/slipway-os")
	if err != nil || found == "" {
		return bootstrapImage()
	}
	id, err := engine(append(creation("create"), "--network=host", strings.Fields(found)[0], "sh", "-c", addSSH)...)
	if err != nil {
		return err
	}
	defer func() { _, _ = engine("rm", "--force", id) }()
	if _, err = engine("start", "--attach", id); err == nil {
		_, err = engine("commit", id, imageName)
	}
	return err
})

func bootstrapImage() error {
	dir, err := os.MkdirTemp("", "slipway-ami-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	archive := filepath.Join(dir, "os.tar")
	if _, err = run("mmdebstrap", "--quiet", "--variant=minbase", "--include="+basePackages+",openssh-server", "--dpkgopt=force-unsafe-io",
		`--customize-hook=rm "$1"/etc/ssh/ssh_host_*`, "trixie", archive); err == nil {
		_, err = engine("import", archive, imageName)
	}
	return err
}
