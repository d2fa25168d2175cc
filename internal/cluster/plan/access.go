package plan

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/config/iam"
	"slipway/internal/config/spec"
	"slipway/internal/effect"
	"slipway/internal/sys/diff"
)

// planAccess compares only what grants a right.
func (p *planner) planAccess() {
	work := GrantAccess{MayWait: !p.New}
	var lines []effect.Effect
	for i, wanted := range p.target.Access {
		line := onObject(diff.Plus, wanted)
		switch {
		case p.seen.Access == nil && !p.New:
			line.Op, line.Note = diff.Tilde, "cannot be compared now"
		case p.seen.Access != nil && p.seen.Access[i].Live != nil:
			line.Op, line.Diff = diff.Tilde, diffFields(rightsOf(p.seen.Access[i].Live), rightsOf(wanted))
			if line.Diff == nil {
				continue
			}
		}
		work.Objects, lines = append(work.Objects, wanted), append(lines, line)
	}
	if p.New && p.seen.Access == nil {
		lines = []effect.Effect{{Op: diff.Plus, What: "its namespace, and the rights of nodes"}}
	}
	if lines != nil {
		p.configure("Slipway's access rules", work, lines...)
	}
}

func rightsOf(object *unstructured.Unstructured) map[string]any {
	rights := map[string]any{}
	for _, field := range []string{"rules", "subjects", "roleRef"} {
		rights[field] = object.Object[field]
	}
	return rights
}

// planAWSAuth keeps Slipway's entries in aws-auth, which it shares with others.
func (p *planner) planAWSAuth() error {
	signIn, applied, owned := p.target.Spec.Authentication.AWS, p.seen.Applied.Authentication.AWS, p.seen.Record.AWSAuth
	if applied.HasAdmin() && !signIn.HasAdmin() {
		fallback := "the certificate from slipway kubeconfig"
		if p.seen.Hosted {
			fallback = "the identity that created the cluster"
		}
		p.warn("no IAM mapping gives system:masters after this change; %s still gets in", fallback)
	}
	work := WriteAWSAuth{Mappings: signIn.MappingsIn(iam.EKSConfigMap)}
	for _, mapping := range work.Mappings {
		work.ARNs = append(work.ARNs, mapping.ARN)
	}
	isUnread := p.seen.APIDown != nil && !p.New
	if isUnread && work.Mappings != nil {
		p.warn("the API is down, so aws-auth is left for the next apply")
	}
	if isUnread || (work.Mappings == nil && owned == nil) {
		return nil
	}
	data, err := iam.MergeAWSAuth(p.seen.AWSAuth, owned, work.Mappings)
	// A malformed ConfigMap holds up only a change that needs it written.
	isRead := signIn != nil && slices.Contains(signIn.BackendMode, iam.EKSConfigMap)
	if err != nil && (!isRead || fmt.Sprint(applied.MappingsIn(iam.EKSConfigMap)) == fmt.Sprint(work.Mappings)) {
		p.warn("%v", err)
		return nil
	} else if err != nil {
		return fmt.Errorf("%w; mend it with kubectl -n kube-system edit configmap aws-auth", err)
	}
	if maps.Equal(data, p.seen.AWSAuth) && slices.Equal(work.ARNs, owned) {
		return nil
	}
	line := effect.OnObject(diff.Tilde, "ConfigMap", spec.DefaultNamespace, iam.AWSAuthName)
	for _, key := range slices.Sorted(maps.Keys(data)) {
		line.Diff = append(line.Diff, diff.Text([]byte(p.seen.AWSAuth[key]), []byte(data[key]))...)
	}
	p.configure("sign-in", work, line)
	return nil
}
