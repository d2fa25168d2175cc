// Package apt installs and upgrades a node's packages.
package apt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"slipway/internal/node/protocol"
	"slipway/internal/sys/process"
)

// Apt runs apt-get with an environment.
type Apt struct {
	Env []string
	// Declared are the spec's packages, each NAME or NAME=VERSION.
	Declared []string
}

// keepConfig is for files that the spec, or the machine's owner, has changed.
const keepConfig = "--option=Dpkg::Options::=--force-confold"

func (a Apt) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "apt-get", append([]string{"--quiet", "--option=DPkg::Lock::Timeout=300"}, args...)...)
	// needrestart would restart kubelet and the agent unasked.
	command.Env = append(slices.Clip(a.Env), "DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1")
	return command
}

// Install installs those of the packages that the node lacks.
func (a Apt) Install(ctx context.Context, packages []string) error {
	var missing []string
	for _, entry := range packages {
		name, version, _ := strings.Cut(entry, "=")
		status, _ := process.Output(ctx, "dpkg-query", "--show", "--showformat=${db:Status-Status}=${Version}", name)
		if state, installed, _ := strings.Cut(string(status), "="); state != "installed" || (version != "" && version != installed) {
			missing = append(missing, entry)
		}
	}
	if missing == nil {
		return nil
	}
	// A source that is down matters only if a package is not to be had.
	stale := a.Refresh(ctx)
	_, err := process.Run(a.command(ctx, append([]string{"install", "--yes", "--no-install-recommends", "--allow-downgrades", keepConfig}, missing...)...))
	if err != nil {
		return fmt.Errorf("cannot install %s: %w", strings.Join(missing, ", "), errors.Join(err, stale))
	}
	return nil
}

// Refresh fails if any source does. The others' lists are new all the same.
func (a Apt) Refresh(ctx context.Context) error {
	_, err := process.Run(a.command(ctx, "update", "--option=APT::Update::Error-Mode=any"))
	return err
}

// upgrade brings in what a newer version needs, such as a new kernel, and removes nothing.
func (a Apt) upgrade(ctx context.Context, how string, run func(*exec.Cmd) error) error {
	preferences, err := os.CreateTemp("", "slipway-preferences-")
	if err != nil {
		return err
	}
	defer os.Remove(preferences.Name())
	own, _ := os.ReadFile("/etc/apt/preferences") // Few machines have it.
	_, err = preferences.WriteString(pins(a.Declared) + string(own))
	if err = errors.Join(err, preferences.Close()); err != nil {
		return err
	}
	return run(a.command(ctx, "upgrade", how, "--with-new-pkgs", "--no-install-recommends", keepConfig, "--option=Dir::Etc::Preferences="+preferences.Name()))
}

// pins holds each package at the version that the spec names. Below 1000, apt downgrades none.
func pins(declared []string) string {
	var text strings.Builder
	for _, entry := range declared {
		if name, version, isPinned := strings.Cut(entry, "="); isPinned {
			fmt.Fprintf(&text, "Package: %s\nPin: version %s\nPin-Priority: 999\n\n", name, version)
		}
	}
	return text.String()
}

// Upgradable lists what Upgrade would install, by the lists that the node has.
func (a Apt) Upgradable(ctx context.Context) (packages []protocol.Package, err error) {
	err = a.upgrade(ctx, "--simulate", func(command *exec.Cmd) error {
		printed, err := process.Run(command)
		packages = parseSimulation(string(printed))
		return err
	})
	return packages, err
}

var installLine = regexp.MustCompile(`(?m)^Inst (\S+) (?:\[(\S+)\] )?\((\S+) `)

func parseSimulation(printed string) (packages []protocol.Package) {
	for _, match := range installLine.FindAllStringSubmatch(printed, -1) {
		packages = append(packages, protocol.Package{Name: match[1], From: match[2], To: match[3]})
	}
	slices.SortFunc(packages, func(a, b protocol.Package) int { return strings.Compare(a.Name, b.Name) })
	return packages
}

// Upgrade runs to its end even if the CLI's connection breaks, as dpkg must not be cut off. It waits for one that still runs.
func (a Apt) Upgrade(ctx context.Context, logPath string) error {
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	return a.upgrade(context.WithoutCancel(ctx), "--yes", func(command *exec.Cmd) error {
		command.Stdout, command.Stderr, command.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
		if err := command.Run(); err != nil {
			printed, _ := os.ReadFile(logPath)
			return fmt.Errorf("apt-get failed (%w); %s has all that it printed%s", err, logPath, process.Quote(string(printed), 5))
		}
		return nil
	})
}

var readAtBoot = regexp.MustCompile(`^(linux-(image|modules|firmware)|firmware-|(intel|amd64)-microcode$|libc6(:|$)|systemd$|dbus(-daemon|-broker)?$)`)

// NeedsReboot reports whether one of the packages takes effect only with a boot. Debian, unlike Ubuntu, leaves no mark of that.
func NeedsReboot(packages []protocol.Package) bool {
	return slices.ContainsFunc(packages, func(p protocol.Package) bool { return readAtBoot.MatchString(p.Name) })
}
