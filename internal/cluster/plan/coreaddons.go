package plan

import (
	"slices"

	"slipway/internal/effect"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
	"slipway/internal/state"
	"slipway/internal/sys/diff"
)

// CoreAddonsSubject is what the step for CoreDNS and kube-proxy is called.
const CoreAddonsSubject = "cluster DNS and proxy"

func (p *planner) planCoreAddons() {
	if p.seen.Hosted {
		return
	}
	dns, proxy := p.target.Images.Of(versions.CoreDNS), p.target.Images.Of(versions.KubeProxy)
	work := ApplyCoreAddons{Digest: revision.Hash([]string{string(p.target.CoreAddons), dns, proxy}), Installs: p.New, SpreadsDNS: p.restore == nil}
	step := Step{Action: Configure, Subject: CoreAddonsSubject}
	switch recorded := p.seen.Record.CoreAddons; {
	case p.New || recorded == "":
		step.Changes = p.coreLines(diff.Plus)
	case recorded != work.Digest:
		// Before an upgrade, no node has the kubeadm that makes the new objects.
		step.Disruption, step.Reason, step.Changes = Restart, "their images change", p.coreLines(diff.Tilde)
		for _, line := range step.Changes {
			step.Restarts = append(step.Restarts, line.Name)
		}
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
				step.raise(Restart, "their objects change")
				step.Restarts = slices.Compact(slices.Sorted(slices.Values(append(step.Restarts, object.Addon))))
			}
			step.Changes, work.Only = append(step.Changes, line), append(work.Only, state.ObjectOf("", object.Object))
		}
	}
	if step.Changes != nil {
		p.add(step, work)
	}
}

// coreLines is for when the objects cannot be compared. It shows the spec's settings instead.
func (p *planner) coreLines(op diff.Op) []effect.Effect {
	line := func(name string, old, next any) effect.Effect {
		return effect.Effect{Op: op, Kind: effect.Object, Name: name, What: name, Note: p.target.Images.Of(name),
			Diff: diffFields(map[string]any{name: old}, map[string]any{name: next})}
	}
	old, next := p.seen.Applied.Kubernetes, p.target.Spec.Kubernetes
	lines := []effect.Effect{line(versions.CoreDNS, old.DNS, next.DNS)}
	if next.RunsKubeProxy() {
		lines = append(lines, line(versions.KubeProxy, old.KubeProxy, next.KubeProxy))
	}
	return lines
}
