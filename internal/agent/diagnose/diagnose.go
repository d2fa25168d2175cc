// Package diagnose collects a node's part of a bug report.
package diagnose

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"slipway/internal/agent"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/systemd"
	"slipway/internal/node/versions"
)

const mostLogBytes = 512 << 10

// Files returns the report's files by name. It leaves out what users' units and pods print:
// that may hold a secret which the node no longer knows, and so cannot mask.
func Files(ctx context.Context, n *agent.Node) (map[string]string, error) {
	mask, err := n.Engine.Mask()
	if err != nil {
		return nil, err
	}
	journal := func(filter ...string) []string {
		return append([]string{"journalctl", "--no-pager", "--quiet", "--output=short-iso-precise", "--lines=2000"}, filter...)
	}
	commands := map[string][]string{
		"journal/systemd.log": journal("_PID=1"),
		"journal/kernel.log":  journal("--dmesg"),
		"failed-units.txt":    {"systemctl", "--failed", "--no-pager"},
		"jobs.txt":            {"systemctl", "list-jobs", "--no-pager"},
		"uname.txt":           {"uname", "-a"},
		"os-release.txt":      {"cat", "/etc/os-release"},
		"memory.txt":          {"cat", "/proc/meminfo", "/proc/loadavg"},
		"disks.txt":           {"df", "--human-readable", "--local", "--exclude-type=overlay"},
		"addresses.txt":       {"ip", "address"},
		"routes.txt":          {"ip", "route"},
	}
	for _, unit := range []string{systemd.AgentUnit, systemd.BalancerUnit, systemd.GuardUnit, systemd.FirstBootUnit,
		systemd.KubeletUnit, systemd.ContainerdUnit} {
		commands["journal/"+strings.TrimSuffix(unit, ".service")+".log"] = journal("--unit=" + unit)
	}
	files := map[string]string{"observation.json": describeSelf(ctx, n)}
	for name, args := range commands {
		files[name] = outputOf(ctx, args)
	}
	for _, pod := range []string{versions.APIServer, versions.ControllerManager, versions.Scheduler, versions.Etcd, versions.KubeProxy, "coredns"} {
		prefix := n.Root.Path("/var/log/pods/kube-system_")
		logs, _ := filepath.Glob(prefix + pod + "-*/" + pod + "/*.log")
		for _, path := range logs {
			files["pods/"+strings.TrimPrefix(path, prefix)] = tailOf(path)
		}
	}
	for name, text := range files {
		files[name] = scrub(mask.Replace(text))
	}
	return files, nil
}

// describeSelf leaves the content of every file out, as that of a hand edit may be anything.
func describeSelf(ctx context.Context, n *agent.Node) string {
	seen, err := n.Observe(ctx)
	if err != nil {
		return err.Error()
	}
	edited := slices.Sorted(maps.Keys(seen.Facts.Edited))
	whole := seen.Revision
	seen.Facts.Edited, seen.Revision = nil, &revision.Revision{ID: whole.ID, Pool: whole.Pool, Kubernetes: whole.Kubernetes, Network: whole.Network,
		Units: whole.Units, Sysctls: whole.Sysctls, Packages: whole.Packages, Images: whole.Images}
	for _, file := range whole.Files {
		seen.Revision.Files = append(seen.Revision.Files, revision.File{Path: file.Path, Mode: file.Mode, Link: file.Link, Secret: file.Secret})
	}
	text, _ := json.MarshalIndent(struct { // Plain data.
		protocol.Observation
		Edited []string `json:"edited,omitempty"`
	}{seen, edited}, "", "  ")
	return string(text)
}

// outputOf puts a failure in the place of the output, as a broken node is what a report is for.
func outputOf(ctx context.Context, args []string) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	output, err := exec.CommandContext(ctx, args[0], args[1:]...).CombinedOutput()
	if err != nil {
		output = fmt.Appendf(output, "%s: %v\n", args[0], err)
	}
	return lastLines(output)
}

func tailOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	_, _ = file.Seek(-mostLogBytes-1, io.SeekEnd) // It fails for a shorter file, which is read whole.
	text, _ := io.ReadAll(io.LimitReader(file, mostLogBytes+1))
	return lastLines(text)
}

// lastLines cuts between lines, since no mask would know half a secret.
func lastLines(text []byte) string {
	if len(text) > mostLogBytes {
		_, text, _ = bytes.Cut(text[len(text)-mostLogBytes:], []byte("\n"))
	}
	return string(text)
}

// credentials matches what kubelet and the control plane may log of others' secrets: a container's
// whole spec with its variables, a token, a login in an address, and a flag that says that it is one.
var credentials = regexp.MustCompile(`&Container\{.*|eyJ[\w-]+\.[\w-]+\.[\w-]+|k8s-aws-v1\.[\w-]+|(://)[^/\s:@]+:[^/\s@]+(@)|(?i:(-(?:secret|password|token)=))\S+`)

func scrub(text string) string {
	return credentials.ReplaceAllString(text, "${1}${3}"+revision.Masked+"${2}")
}
