package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"slipway/internal/sys/process"
	"slipway/internal/sys/retry"
)

// engine is the podman or the docker command.
type engine string

const (
	podman engine = "podman"
	docker engine = "docker"
)

// findEngine returns the first engine that can run nodes.
func findEngine(ctx context.Context) (engine, error) {
	candidates := []engine{podman, docker}
	if chosen := os.Getenv("SLIPWAY_ENGINE"); chosen != "" {
		candidates = []engine{engine(chosen)}
		if chosen != string(podman) && chosen != string(docker) {
			return "", fmt.Errorf("SLIPWAY_ENGINE is %q; set it to podman or docker", chosen)
		}
	}
	var troubles []error
	for _, candidate := range candidates {
		if _, err := exec.LookPath(string(candidate)); err != nil {
			continue
		}
		err := candidate.check(ctx)
		if err == nil {
			return candidate, nil
		}
		troubles = append(troubles, err)
	}
	if troubles == nil {
		return "", errors.New("local nodes need podman or Docker, and neither is installed; on Debian or Ubuntu: sudo apt-get install podman")
	}
	return "", errors.Join(troubles...)
}

func (e engine) check(ctx context.Context) error {
	format := map[engine]string{podman: "{{if .Host.Security.Rootless}}rootless{{end}}", docker: "{{.ServerVersion}} {{.SecurityOptions}}"}[e]
	answer, err := e.run(ctx, "info", "--format", format)
	switch {
	case err != nil && strings.Contains(strings.ToLower(err.Error()), "permission denied"):
		return fmt.Errorf("you have no right to use %s; run slipway with sudo, or join the group docker and log in again", e)
	case err != nil || (e == docker && strings.HasPrefix(answer, "[")):
		return fmt.Errorf("%s is installed but does not answer; start it (sudo systemctl start %[1]s), and see %[1]s info", e)
	case strings.Contains(answer, "rootless"):
		return fmt.Errorf("%s is rootless here, and kubelet needs root; run slipway with sudo", e)
	default:
		return nil
	}
}

func (e engine) command(ctx context.Context, args ...string) *exec.Cmd {
	if e == podman {
		args = append([]string{"--log-level=error"}, args...)
	}
	return exec.CommandContext(ctx, string(e), args...)
}

func (e engine) run(ctx context.Context, args ...string) (string, error) {
	return e.feed(ctx, nil, args...)
}

func (e engine) feed(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	command := e.command(ctx, args...)
	command.Stdin = stdin
	output, err := process.Run(command)
	return strings.TrimSpace(string(output)), err
}

// unpackInto copies a tar's files into a container. podman 4 would leave a copy of the tar in /var/tmp.
func (e engine) unpackInto(ctx context.Context, container string, archive io.Reader) error {
	scratch, err := os.MkdirTemp("", "slipway-layer-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	command := e.command(ctx, "cp", "-", container+":/")
	command.Stdin, command.Env = archive, append(os.Environ(), "TMPDIR="+scratch)
	_, err = process.Run(command)
	return err
}

// change runs a command to its end even after Ctrl-C, since an engine that is
// killed halfway leaves storage that it no longer lists.
func (e engine) change(ctx context.Context, args ...string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return retry.For(ctx, 3*time.Minute, time.Second, func(ctx context.Context) error {
		command := e.command(context.WithoutCancel(ctx), args...)
		detach(command)
		_, err := process.Run(command)
		if err != nil && stillDying.MatchString(err.Error()) {
			return err
		}
		return retry.Final(err)
	})
}

// stillDying is how podman and Docker give up on a container that they killed.
// They wait a few seconds, and on a busy machine a node takes longer to end.
var stillDying = regexp.MustCompile(`did not die within timeout|did not receive an exit event`)

// lines runs a command that lists things.
func (e engine) lines(ctx context.Context, args ...string) (lines []string, err error) {
	err = whileVanishing(ctx, func() error {
		output, err := e.run(ctx, args...)
		lines = strings.Fields(output)
		return err
	})
	return lines, err
}

// vanished is how a listing fails if one of its entries is removed meanwhile, as when nodes are deleted side by side.
var vanished = regexp.MustCompile(`(?i)no such (volume|container|network|object)`)

// whileVanishing repeats a listing that fails in that way.
func whileVanishing(ctx context.Context, list func() error) (err error) {
	const tries = 5
	for range tries {
		if err = list(); err == nil || !vanished.MatchString(err.Error()) || !retry.Sleep(ctx, 100*time.Millisecond) {
			break
		}
	}
	return err
}

// creation starts the arguments of a command that makes a container.
func (e engine) creation(verb string) []string {
	if e != podman || runtime.GOOS != "linux" {
		return []string{verb}
	}
	args := []string{verb}
	if _, err := os.Stat("/sys/fs/cgroup/unified"); err == nil {
		args = []string{"--runtime=runc", verb} // crun refuses hybrid cgroups.
	}
	// podman's defaults may be above what this machine allows.
	for name, limit := range hardLimits() {
		args = append(args, fmt.Sprintf("--ulimit=%s=%d:%[2]d", name, limit))
	}
	return append(args, "--http-proxy=false")
}

// hardLimits returns this process's limits, if it lacks the right to raise them.
func hardLimits() map[string]uint64 {
	limits := map[string]uint64{}
	for name, resource := range map[string]int{"nofile": unix.RLIMIT_NOFILE, "nproc": unix.RLIMIT_NPROC} {
		var limit unix.Rlimit
		if !mayRaiseLimits() && unix.Getrlimit(resource, &limit) == nil && limit.Max != unix.RLIM_INFINITY {
			limits[name] = limit.Max
		}
	}
	// podman lowers its own limit to pid_max before it starts a container.
	text, _ := os.ReadFile("/proc/sys/kernel/pid_max")
	if most, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil && limits["nproc"] > most {
		limits["nproc"] = most
	}
	return limits
}

func mayRaiseLimits() bool {
	const sysResource = 24
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, found := strings.Cut(string(status), "CapBnd:\t")
	mask, _, _ := strings.Cut(rest, "\n")
	bounding, _ := strconv.ParseUint(mask, 16, 64)
	return !found || bounding&(1<<sysResource) != 0
}

// machineFlags make a container fit to run systemd and kubelet. --privileged
// would do, but it shows the host's disks.
func (e engine) machineFlags() []string {
	flags := []string{"--tty", "--cgroupns=private", "--pids-limit=-1", "--tmpfs=/run:exec,mode=755", "--tmpfs=/tmp:exec", "--volume=/var",
		"--stop-signal=SIGRTMIN+3", "--env=container=" + string(e), "--device=/dev/kmsg", "--device-cgroup-rule=a *:* rwm",
		"--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined", "--security-opt=label=disable",
		"--cap-add=ALL", "--cap-drop=SYS_MODULE", "--cap-drop=SYS_TIME", "--cap-drop=SYS_RAWIO"}
	if !mayRaiseLimits() {
		flags = append(flags, "--cap-drop=SYS_RESOURCE")
	}
	if e == podman {
		return append(flags, "--systemd=false", "--security-opt=unmask=ALL")
	}
	return append(flags, "--security-opt=systempaths=unconfined")
}

// detach keeps a terminal's Ctrl-C from reaching the command.
func detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
