package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
)

const firstRegion = "us-east-1"

// Find returns a folder in the region where its bucket is, or would be made.
func Find(ctx context.Context, folder awsname.Folder) (found *Folder, exists bool, err error) {
	cfg, err := awsapi.Config(ctx, folder.Region)
	if err != nil {
		return nil, false, err
	}
	folder.Region = cmp.Or(cfg.Region, firstRegion)
	out, err := New(cfg, folder).client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &folder.Bucket})
	switch answer, answered := errors.AsType[*awshttp.ResponseError](err); {
	case err == nil:
		folder.Region = cmp.Or(aws.ToString(out.BucketRegion), folder.Region)
	case awsapi.HasCode(err, "NotFound", "NoSuchBucket"):
		return New(cfg, folder), false, nil
	case answered && answer.Response.Header.Get("X-Amz-Bucket-Region") != "" && !awsapi.IsDenied(err):
		folder.Region = answer.Response.Header.Get("X-Amz-Bucket-Region")
	case awsapi.IsDenied(err):
		return nil, false, fmt.Errorf("the bucket %s: %w; or the name is another account's", folder.Bucket, awsapi.Explain(err))
	default:
		return nil, false, fmt.Errorf("the bucket %s: %w", folder.Bucket, awsapi.Explain(err))
	}
	return New(cfg, folder), true, nil
}

// Create makes the bucket, private and versioned.
func (f *Folder) Create(ctx context.Context) error {
	input := &s3.CreateBucketInput{Bucket: &f.Bucket}
	if f.Region != firstRegion { // S3 refuses that one by name.
		input.CreateBucketConfiguration = &types.CreateBucketConfiguration{LocationConstraint: types.BucketLocationConstraint(f.Region)}
	}
	_, err := f.client.CreateBucket(ctx, input)
	if err == nil || awsapi.HasCode(err, "BucketAlreadyOwnedByYou") {
		_, err = f.client.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{Bucket: &f.Bucket,
			VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled}})
	}
	if on := new(true); err == nil {
		_, err = f.client.PutPublicAccessBlock(ctx, &s3.PutPublicAccessBlockInput{Bucket: &f.Bucket, PublicAccessBlockConfiguration: &types.PublicAccessBlockConfiguration{
			BlockPublicAcls: on, BlockPublicPolicy: on, IgnorePublicAcls: on, RestrictPublicBuckets: on}})
	}
	if err != nil {
		return fmt.Errorf("cannot create the bucket %s: %w", f.Bucket, awsapi.Explain(err))
	}
	return nil
}
