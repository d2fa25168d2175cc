package cli

import (
	"context"
	"path/filepath"
	"strings"

	"slipway/internal/cluster"
	"slipway/internal/sys/process"
)

// noteCommit has the history name the checkout that the Cluster lies in, if it lies in one.
func noteCommit(ctx context.Context, change *cluster.Change, in input) {
	git := func(args ...string) string {
		// Without locks git writes no index, which under sudo would become root's.
		printed, _ := process.Output(ctx, "git", append([]string{"--no-optional-locks", "-C", filepath.Dir(in.Cluster.At.Position().File)}, args...)...)
		return strings.TrimSpace(string(printed))
	}
	change.Origin.Commit = git("rev-parse", "--verify", "--quiet", "HEAD")
	change.Origin.Dirty = change.Origin.Commit != "" && git("status", "--porcelain", "--untracked-files=no") != ""
}
