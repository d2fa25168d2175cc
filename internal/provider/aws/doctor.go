package aws

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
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
	findings := []provider.Finding{{Subject: "AWS credentials of " + *caller.Arn},
		{Subject: "network, images and instance types in " + p.cloud().Region, Err: err}}
	if err == nil {
		for _, part := range slices.Sorted(maps.Keys(s.stacks)) {
			if found := s.stacks[part]; found.isUnusable() || strings.HasSuffix(string(found.status), "_FAILED") {
				findings = append(findings, provider.Finding{Subject: "the stack " + found.name, Err: fmt.Errorf("is %s; run slipway apply", found.status)})
			}
		}
		findings = append(findings, p.checkQuotas(ctx, s)...)
	}
	findings = append(findings, p.checkDefaults(ctx)...)
	if p.bastion != nil {
		_, err := p.bastion.Get(ctx, p.cloud().Bastion.Host)
		findings = append(findings, provider.Finding{Subject: "the bastion " + p.cloud().Bastion.Host, Err: err})
	}
	return findings
}

// warning is a finding about what may well work, or could not be looked at.
func warning(subject string, err error) provider.Finding {
	return provider.Finding{Subject: subject, Err: err, IsWarning: true}
}

// checkDefaults looks for settings of the account and the bucket that ask more of key policies, or leave the state unprotected.
func (p *Provider) checkDefaults(ctx context.Context) []provider.Finding {
	out, err := p.api.defaultKey(ctx, &ec2.GetEbsDefaultKmsKeyIdInput{})
	if err == nil && !strings.HasSuffix(sdk.ToString(out.KmsKeyId), "alias/aws/ebs") {
		err = fmt.Errorf("is %s; if that is customer-managed, its policy must admit the role AWSServiceRoleForAutoScaling", sdk.ToString(out.KmsKeyId))
	}
	findings := []provider.Finding{warning("the default key of EBS", err)}
	subject := "the bucket " + p.bootStore.Bucket
	switch settings, err := p.bootStore.Settings(ctx); {
	case errors.Is(err, fs.ErrNotExist):
		return append(findings, provider.Finding{Subject: subject + ", which apply will make"})
	case err != nil:
		return append(findings, warning(subject, err))
	case !settings.IsVersioned:
		return append(findings, warning(subject, errors.New("keeps no earlier state; "+p.bootStore.HowToVersion())))
	case settings.KMSKey != "":
		return append(findings, warning(subject, fmt.Errorf("has the key %s, whose policy must let the account's roles use it through S3", settings.KMSKey)))
	default:
		return append(findings, provider.Finding{Subject: subject})
	}
}
