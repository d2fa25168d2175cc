package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"slipway/internal/aws/awsapi"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
)

// Account implements provider.Stacks.
func (p *Provider) Account(ctx context.Context) (string, error) {
	caller, err := p.api.callerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", err
	}
	return sdk.ToString(caller.Account), nil
}

// findProfiles notes the role of each instance profile that the user brought.
func (p *Provider) findProfiles(ctx context.Context, s *survey, problems *problem.List) error {
	for _, pool := range s.Spec.AllPools() {
		if pool.InstanceProfile == "" {
			continue
		}
		at := pool.At.Field("instanceProfile")
		switch out, err := p.api.instanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &pool.InstanceProfile}); {
		case awsapi.HasCode(err, "NoSuchEntity"):
			problems.Errorf(at, "this account has no instance profile %s", pool.InstanceProfile)
		case err != nil:
			return err
		case len(out.InstanceProfile.Roles) == 0:
			problems.Errorf(at, "%s has no role; give it one that ec2.amazonaws.com may assume", pool.InstanceProfile)
		case slices.Contains(slices.Collect(maps.Values(s.Profiles)), sdk.ToString(out.InstanceProfile.Roles[0].Arn)):
			problems.Errorf(at, "has the role of another pool's profile, and each would read the other's secrets; give each pool its own")
		default:
			s.Profiles = with(s.Profiles, pool.InstanceProfile, sdk.ToString(out.InstanceProfile.Roles[0].Arn))
		}
	}
	return nil
}

// findAddonVersions asks EKS for its default version of each add-on that the cluster has not had at this minor.
func (p *Provider) findAddonVersions(ctx context.Context, s *survey, problems *problem.List) error {
	minor := fmt.Sprint("1.", s.Needs.Kubernetes.Minor)
	if day, hasEnded := s.Needs.Kubernetes.EKSSupportEnded(time.Now()); hasEnded && p.isEKS() {
		p.about.Warn(fmt.Sprintf("EKS's standard support of %s ended on %s, so the control plane costs six times as much; upgrade to a newer minor",
			minor, day))
	}
	for _, name := range s.Versioned() {
		named := s.Managed()[name].Version
		if s.AddonVersions[s.AddonKey(name)] != "" && named == "" {
			continue
		}
		offered, standard, err := p.addonVersions(ctx, name, minor)
		if err != nil {
			return err
		}
		at := s.Spec.Platform.At
		if i := slices.IndexFunc(s.Spec.Addons, func(a spec.Addon) bool { return a.Name == name }); i >= 0 {
			at = s.Spec.Addons[i].At
		}
		switch {
		case len(offered) == 0:
			problems.Errorf(at, "EKS has no add-on %s for %s; aws eks describe-addon-versions lists those that it has", name, minor)
		case named != "" && !slices.Contains(offered, named):
			problems.Errorf(at.Field("eks").Field("version"), "EKS has no such version of %s for %s; its default is %s", name, minor, standard)
		default:
			s.AddonVersions = with(s.AddonVersions, s.AddonKey(name), cmp.Or(named, standard))
		}
	}
	return nil
}

func (p *Provider) addonVersions(ctx context.Context, name, minor string) (offered []string, standard string, err error) {
	input := &eks.DescribeAddonVersionsInput{AddonName: &name, KubernetesVersion: &minor}
	addons, err := all(ctx, p.api.addonVersions, input, &input.NextToken, func(page *eks.DescribeAddonVersionsOutput) ([]ekstypes.AddonInfo, *string) {
		return page.Addons, page.NextToken
	})
	for _, addon := range addons {
		for _, version := range addon.AddonVersions {
			offered = append(offered, sdk.ToString(version.AddonVersion))
			if standard == "" || slices.ContainsFunc(version.Compatibilities, func(c ekstypes.Compatibility) bool { return c.DefaultVersion }) {
				standard = sdk.ToString(version.AddonVersion)
			}
		}
	}
	return offered, standard, err
}
