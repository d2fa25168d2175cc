package aws

import (
	"context"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"slipway/internal/aws/awsapi"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/provider/aws/template"
)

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
