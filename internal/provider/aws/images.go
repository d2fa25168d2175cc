package aws

import (
	"context"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"slipway/internal/awsapi"
	"slipway/internal/problem"
	"slipway/internal/provider/aws/template"
	"slipway/internal/spec"
)

// findMachines checks that every pool's machines can be had.
func (p *Provider) findMachines(ctx context.Context, s *survey, problems *problem.List) error {
	s.Images = maps.Collect(maps.All(p.recall().Images))
	if err := p.findOfferings(ctx, s); err != nil {
		return err
	}
	for _, pool := range s.Spec.AllPools() {
		if err := p.findImage(ctx, s, pool, problems); err != nil {
			return err
		}
		s.checkPlacement(pool.At, pool.Machines, problems)
		s.checkTypes(pool, problems)
		s.checkReach(pool, problems)
		s.CheckTags(pool, problems)
		if g := s.groups[pool.Name]; pool.Karpenter && g.Desired > 0 {
			problems.Errorf(pool.At.Field("karpenter"), "would end the group's nodes without a drain; apply count: 0 first, or give the new pool another name")
		}
	}
	if p.isEKS() {
		s.checkEKS(problems)
	} else if problems.Err() == nil {
		s.checkMembers(problems)
	}
	return nil
}

// findImage asks only about an image that is used for the first time.
func (p *Provider) findImage(ctx context.Context, s *survey, pool spec.Pool, problems *problem.List) error {
	key, at := s.ImageKey(pool.Machines), pool.At.Field("image")
	image, isKnown := s.Images[key]
	if !isKnown {
		var err error
		if image, err = p.lookUpImage(ctx, key); err != nil {
			return err
		} else if image.ID == "" {
			problems.Errorf(at, "there is no image %s in %s that this account may use; name another by its id", key, s.layout.Region)
			return nil
		}
		s.Images[key] = image
	}
	if image.Arch != pool.Arch() {
		problems.Errorf(at, "%s is for %s, but %s is %s", image.ID, image.Arch, pool.Types()[0], pool.Arch())
	}
	if gib, _ := pool.Disk(); gib < image.GiB {
		problems.Errorf(pool.At.Field("diskGiB"), "is below the %d GiB of the image %s", image.GiB, image.ID)
	}
	return nil
}

// lookUpImage returns the zero value for one that does not exist.
func (p *Provider) lookUpImage(ctx context.Context, key string) (image template.Image, err error) {
	id := key
	if strings.HasPrefix(key, "/") {
		out, err := p.api.parameter(ctx, &ssm.GetParameterInput{Name: &key})
		if awsapi.HasCode(err, "ParameterNotFound") {
			return image, nil
		} else if err != nil {
			return image, err
		}
		id = sdk.ToString(out.Parameter.Value)
	}
	out, err := p.api.images(ctx, &ec2.DescribeImagesInput{ImageIds: []string{id}})
	if awsapi.HasCode(err, "InvalidAMIID.NotFound", "InvalidAMIID.Unavailable", "InvalidAMIID.Malformed") {
		return image, nil
	} else if err != nil || len(out.Images) == 0 {
		return image, err
	}
	found := out.Images[0]
	image = template.Image{ID: id, RootDevice: sdk.ToString(found.RootDeviceName), Arch: archOf(found.Architecture)}
	for _, disk := range found.BlockDeviceMappings {
		if sdk.ToString(disk.DeviceName) == image.RootDevice && disk.Ebs != nil {
			image.GiB = int(sdk.ToInt32(disk.Ebs.VolumeSize))
		}
	}
	return image, nil
}

func archOf(arch types.ArchitectureValues) string {
	return strings.Replace(string(arch), "x86_64", "amd64", 1)
}

func (p *Provider) findOfferings(ctx context.Context, s *survey) error {
	var names []string
	for _, pool := range s.Spec.AllPools() {
		names = append(names, pool.Types()...)
	}
	if s.offered = map[string][]string{}; names == nil {
		return nil
	}
	input := &ec2.DescribeInstanceTypeOfferingsInput{LocationType: types.LocationTypeAvailabilityZone, Filters: filter("instance-type", slices.Compact(slices.Sorted(slices.Values(names)))...)}
	offerings, err := all(ctx, p.api.offerings, input, &input.NextToken, func(page *ec2.DescribeInstanceTypeOfferingsOutput) ([]types.InstanceTypeOffering, *string) {
		return page.InstanceTypeOfferings, page.NextToken
	})
	for _, offering := range offerings {
		s.offered[string(offering.InstanceType)] = append(s.offered[string(offering.InstanceType)], sdk.ToString(offering.Location))
	}
	return err
}

func (s *survey) checkTypes(pool spec.Pool, problems *problem.List) {
	zones := template.ZonesOf(s.SubnetsOf(pool.Machines))
	for i, name := range pool.Types() {
		if zones != nil && !slices.ContainsFunc(zones, func(zone string) bool { return slices.Contains(s.offered[name], zone) }) {
			problems.Errorf(pool.At.Field("instanceTypes").Item(i), "AWS offers no %s in %s; use another type", name, listOf(zones))
		}
	}
}

// typeIn returns the first of a pool's types that a zone has.
func (s *survey) typeIn(pool spec.Pool, zone string) string {
	for _, name := range pool.Types() {
		if slices.Contains(s.offered[name], zone) {
			return name
		}
	}
	return ""
}

// findCreator notes who EKS will give an access entry by itself.
func (p *Provider) findCreator(ctx context.Context, s *survey, _ *problem.List) error {
	if s.Creator = p.recall().Creator; !p.isEKS() || s.stacks[template.ControlPlanePart].stands() {
		return nil
	}
	out, err := p.api.callerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return err
	}
	caller, err := arn.Parse(sdk.ToString(out.Arn))
	if words := strings.Split(caller.Resource, "/"); words[0] == "assumed-role" {
		caller.Service, caller.Resource = "iam", "role/"+words[1]
	}
	s.Creator = caller.String()
	return err
}
