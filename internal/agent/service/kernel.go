package service

import (
	"os"
	"strconv"
	"strings"

	"slipway/internal/agent/records"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
)

// raiseInotifyLimit makes room for an instance in each container. It lowers no limit, and
// leaves one of the spec's alone. On a node that is a container, the limit cannot be written.
func raiseInotifyLimit(root records.Root, r *revision.Revision) {
	const wanted = 8192
	text, _ := os.ReadFile(root.Path(paths.InotifyLimit))
	if limit, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && limit < wanted && r.Sysctls["fs.inotify.max_user_instances"] == "" {
		_ = os.WriteFile(root.Path(paths.InotifyLimit), []byte(strconv.Itoa(wanted)), 0o644)
	}
}
