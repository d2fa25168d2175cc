package agent

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/sys/process"
)

// raiseInotifyLimit makes room for an instance in each container. It lowers no limit, and
// leaves one of the spec's alone. On a node that is a container, the limit cannot be written.
func raiseInotifyLimit(r *revision.Revision) {
	const wanted = 8192
	text, _ := os.ReadFile(paths.InotifyLimit)
	if limit, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && limit < wanted && r.Sysctls["fs.inotify.max_user_instances"] == "" {
		_ = os.WriteFile(paths.InotifyLimit, []byte(strconv.Itoa(wanted)), 0o644)
	}
}

// kernelWarnings names what kube-proxy would miss in its default mode. Without nft, it cannot tell.
func kernelWarnings(ctx context.Context) []string {
	if _, err := exec.LookPath("nft"); err != nil {
		return nil
	}
	const rules = "add table ip slipway-probe; add chain ip slipway-probe pick; add rule ip slipway-probe pick numgen random mod 2 vmap { 0 : accept, 1 : drop }"
	if _, err := process.Output(ctx, "nft", "--check", rules); err != nil {
		return []string{"its kernel lacks nftables' numgen, so Services work only with kubernetes.kubeProxy: {mode: iptables}"}
	}
	return nil
}
