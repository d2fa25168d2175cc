package plan

import (
	"cmp"
	"fmt"
	"slices"

	"slipway/internal/config/resolve"
	"slipway/internal/node/kubeobj"
	"slipway/internal/sys/diff"
)

// PolicyWarning says that the named NetworkPolicies have no effect.
func PolicyWarning(names []string) string {
	subject := "NetworkPolicy " + names[0] + " is"
	if len(names) > 1 {
		subject = fmt.Sprintf("NetworkPolicy %s and %d more are", names[0], len(names)-1)
	}
	return subject + " not enforced; turn on platform.networkPolicy, unless an add-on does it"
}

// warnOfPolicies is about those that the cluster has after the changes.
func (p *planner) warnOfPolicies(changes []objectChange) {
	if p.target.Spec.MayEnforcePolicies() {
		return
	}
	names := slices.Clone(p.seen.Policies)
	for _, change := range changes {
		switch name := policyName(change.seen.Manifest); {
		case name == "":
		case change.line.Op == diff.Minus:
			names = slices.DeleteFunc(names, func(known string) bool { return known == name })
		default:
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		p.warn("%s", PolicyWarning(slices.Compact(slices.Sorted(slices.Values(names)))))
	}
}

func policyName(m resolve.Manifest) string {
	if !kubeobj.IsNetworkPolicy(m.Object) {
		return ""
	}
	return cmp.Or(m.Object.GetNamespace(), "default") + "/" + m.Object.GetName()
}
