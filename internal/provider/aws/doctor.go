package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sts"

	"slipway/internal/node/versions"
	"slipway/internal/provider"
)

// Doctor checks the credentials, the account and the bastion. It changes nothing.
func (p *Provider) Doctor(ctx context.Context) []provider.Finding {
	caller, err := p.api.callerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return []provider.Finding{{Subject: "AWS credentials", Err: err}}
	}
	s, err := p.inspect(ctx, provider.Needs{Kubernetes: versions.Choose(p.cluster.Spec.Kubernetes.Wanted())})
	findings := []provider.Finding{{Subject: "AWS credentials of " + *caller.Arn}, {Subject: "network, images and instance types in " + p.cloud().Region, Err: err}}
	if err == nil {
		for _, part := range slices.Sorted(maps.Keys(s.stacks)) {
			if found := s.stacks[part]; found.isUnusable() || strings.HasSuffix(string(found.status), "_FAILED") {
				findings = append(findings, provider.Finding{Subject: "the stack " + found.name, Err: fmt.Errorf("is %s; run slipway apply", found.status)})
			}
		}
	}
	if p.bastion != nil {
		_, err := p.bastion.Get(ctx, p.cloud().Bastion.Host)
		findings = append(findings, provider.Finding{Subject: "the bastion " + p.cloud().Bastion.Host, Err: err})
	}
	return findings
}
