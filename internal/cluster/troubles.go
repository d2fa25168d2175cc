package cluster

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"slipway/internal/cluster/live"
	"slipway/internal/config/compile"
	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
)

// troublesOf lists all that somebody should look at, each in a line. Every warning is among them.
func troublesOf(status *Status, seen *live.Cluster) []string {
	troubles := []string{}
	note := func(format string, args ...any) { troubles = append(troubles, fmt.Sprintf(format, args...)) }
	if status.APIUnknown {
		note("the API cannot be asked")
	} else if !status.APIReady {
		note("the API is down")
	}
	for i, n := range seen.Nodes {
		switch own := status.Nodes[i]; {
		case n.Phase == live.AgentMissing:
			note("%s has lost its agent", n.Name)
		case own.State != "running" && own.State != "changing":
			note("%s is %s", n.Name, own.State)
		case !own.Ready && status.APIReady:
			note("%s is not Ready", n.Name)
		}
		if cause := n.Seen.Revert(); cause != "" {
			note("%s did not keep its last change: %s", n.Name, firstLine(cause))
		}
		isItsHealthyMember := func(m protocol.Member) bool { return m.Address == n.Address && m.Healthy }
		if n.IsControlPlane() && n.IsJoined() && !slices.ContainsFunc(status.Etcd, isItsHealthyMember) {
			note("%s is no healthy member of etcd", n.Name)
		}
		troubles = append(troubles, overdue(n, seen.Applied, seen.Time)...)
	}
	if dns := status.DNS; dns != nil && dns.Ready < dns.Wanted {
		note("only %d of %d DNS pods are ready", dns.Ready, dns.Wanted)
	}
	for _, addon := range status.Addons {
		if !addon.Ready {
			note("add-on %s is not ready", addon.Name)
		}
	}
	return append(troubles, status.Warnings...)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// overdue names what a node should have done by itself by now.
func overdue(n live.Node, applied *spec.ClusterSpec, now time.Time) (troubles []string) {
	// kubelet is the last to renew, with a tenth of the lifetime left.
	if expiry := n.Seen.Expiry; !expiry.IsZero() && expiry.Sub(now) < applied.Kubernetes.CertificateLifetime.Or(compile.DefaultCertificateLifetime)/20 {
		troubles = append(troubles, fmt.Sprintf("%s has not renewed a certificate that runs out at %s", n.Name, expiry.UTC().Format(time.RFC3339)))
	}
	if every := n.Seen.Revision.Backup.Every; every != 0 && now.Sub(n.Seen.LastBackup) > 2*every+time.Minute && !isAboutToBackUp(n, now) {
		troubles = append(troubles, fmt.Sprintf("%s has made no backup for more than twice backup.every", n.Name))
	}
	return troubles
}

// isAboutToBackUp is true of a member that has just been told what it needs for its first backup.
func isAboutToBackUp(n live.Node, now time.Time) bool {
	return n.Seen.LastBackup.IsZero() && now.Sub(n.Seen.Briefed) < 5*time.Minute
}
