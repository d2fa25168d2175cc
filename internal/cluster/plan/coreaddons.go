package plan

import (
	"slices"

	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/sys/diff"
)

// CoreAddonsSubject is what the step for CoreDNS and kube-proxy is called.
const CoreAddonsSubject = "cluster DNS and proxy"

func (p *planner) planCoreAddons() {
	if p.seen.Hosted {
		return
	}
	dns, proxy := p.target.Images.Of(versions.CoreDNS), p.target.Images.Of(versions.KubeProxy)
	work := ApplyCoreAddons{Digest: revision.Hash([]string{string(p.target.CoreAddons), dns, proxy})}
	step := Step{Action: Configure, Subject: CoreAddonsSubject}
	switch recorded := p.seen.Record.CoreAddons; {
	case p.New || recorded == "":
		step.Changes = []diff.Line{{Op: diff.Plus, What: versions.CoreDNS, Note: dns}, {Op: diff.Plus, What: versions.KubeProxy, Note: proxy}}
	case recorded != work.Digest:
		// Before an upgrade, no node has the kubeadm that makes the new objects.
		step.Disruption, step.Reason, step.Restarts = Restart, "their images change", []string{versions.CoreDNS, versions.KubeProxy}
		step.Changes = []diff.Line{{Op: diff.Tilde, What: versions.CoreDNS, Note: dns}, {Op: diff.Tilde, What: versions.KubeProxy, Note: proxy}}
	default:
		for _, object := range p.seen.CoreAddons {
			line, err := p.compareObject(object)
			if err != nil {
				// The change may be what mends the API.
				p.warn("%v; it is left for the next apply", err)
			}
			if line.Op == "" {
				continue
			}
			// kube-proxy exits when its config changes.
			if line.Op == diff.Tilde && (stopsPods(object) || object.Object.GetKind() == "ConfigMap") {
				step.raise(Restart, "their objects are not as Slipway made them")
				step.Restarts = slices.Compact(slices.Sorted(slices.Values(append(step.Restarts, object.Addon))))
			}
			step.Changes, work.Only = append(step.Changes, line), append(work.Only, line.What)
		}
	}
	if step.Changes != nil {
		p.add(step, work)
	}
}
