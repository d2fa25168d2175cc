package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/provider/aws/template"
)

// findImage asks only about an image that is used for the first time.
func (p *Provider) findImage(ctx context.Context, s *survey, pool spec.Pool, problems *problem.List) error {
	key, at := s.ImageKey(pool), pool.At.Field("image")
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

// NewestImage implements provider.Stacks. It returns "" if there is no such parameter.
func (p *Provider) NewestImage(ctx context.Context, parameter string) (string, error) {
	out, err := p.api.parameter(ctx, &ssm.GetParameterInput{Name: &parameter})
	if awsapi.HasCode(err, "ParameterNotFound") {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return sdk.ToString(out.Parameter.Value), nil
}

// warnOfNewerImages names the pools that keep a stock image of which a newer one is out.
func (p *Provider) warnOfNewerImages(ctx context.Context, s *survey) {
	newest, behind := map[string]string{}, map[string][]string{}
	for _, pool := range s.Spec.AllPools() {
		key := s.ImageKey(pool)
		if _, isAsked := newest[key]; !isAsked && awsname.IsParameter(key) {
			newest[key], _ = p.NewestImage(ctx, key) // It is only for a warning.
		}
		if id := newest[key]; id != "" && id != cmp.Or(s.Needs.Pools[pool.Name].Image, s.Images[key].ID) {
			behind[id] = append(behind[id], pool.Name)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(behind)) {
		p.about.Warn(fmt.Sprintf("there is a newer image for %s; to replace the nodes with it, set image: %s", listOf(behind[id]), id))
	}
}

// lookUpImage returns the zero value for one that does not exist.
func (p *Provider) lookUpImage(ctx context.Context, key string) (image template.Image, err error) {
	id := key
	if awsname.IsParameter(key) {
		if id, err = p.NewestImage(ctx, key); id == "" {
			return image, err
		}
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
