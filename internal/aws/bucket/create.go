package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/sys/retry"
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
	if _, err := f.client.CreateBucket(ctx, input); err != nil && !awsapi.HasCode(err, "BucketAlreadyOwnedByYou") {
		return fmt.Errorf("cannot create the bucket %s: %w", f.Bucket, awsapi.Explain(err))
	}
	f.young.isSo.Store(true)
	_, err := patiently(ctx, f, "", f.client.PutBucketVersioning, &s3.PutBucketVersioningInput{Bucket: &f.Bucket,
		VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled}})
	if err != nil {
		return fmt.Errorf("the bucket %s was made, but %w; then %s", f.Bucket, awsapi.Explain(err), f.HowToVersion())
	}
	on := new(true)
	if _, err = patiently(ctx, f, "", f.client.PutPublicAccessBlock,
		&s3.PutPublicAccessBlockInput{Bucket: &f.Bucket, PublicAccessBlockConfiguration: &types.PublicAccessBlockConfiguration{
			BlockPublicAcls: on, BlockPublicPolicy: on, IgnorePublicAcls: on, RestrictPublicBuckets: on}}); err != nil {
		return fmt.Errorf("cannot create the bucket %s: %w", f.Bucket, awsapi.Explain(err))
	}
	return nil
}

// HowToVersion gives the command that turns the bucket's versioning on.
func (f *Folder) HowToVersion() string {
	return "run aws s3api put-bucket-versioning --bucket " + f.Bucket + " --versioning-configuration Status=Enabled"
}

// Settings are those of a bucket that matter to a cluster.
type Settings struct {
	IsVersioned bool
	// KMSKey is the key of new objects, if the bucket names one.
	KMSKey string
}

// Settings returns fs.ErrNotExist if there is no bucket.
func (f *Folder) Settings(ctx context.Context) (settings Settings, err error) {
	versioning, err := f.client.GetBucketVersioning(ctx, &s3.GetBucketVersioningInput{Bucket: &f.Bucket})
	if err != nil {
		return settings, f.explain("", err)
	}
	settings.IsVersioned = versioning.Status == types.BucketVersioningStatusEnabled
	encryption, err := f.client.GetBucketEncryption(ctx, &s3.GetBucketEncryptionInput{Bucket: &f.Bucket})
	if awsapi.HasCode(err, "ServerSideEncryptionConfigurationNotFoundError") {
		return settings, nil
	} else if err != nil || encryption.ServerSideEncryptionConfiguration == nil {
		return settings, f.explain("", err)
	}
	for _, rule := range encryption.ServerSideEncryptionConfiguration.Rules {
		if rule.ApplyServerSideEncryptionByDefault != nil {
			settings.KMSKey = aws.ToString(rule.ApplyServerSideEncryptionByDefault.KMSMasterKeyID)
		}
	}
	return settings, nil
}

// youngBucket is what a process knows of a bucket that it has made itself.
type youngBucket struct {
	isSo    atomic.Bool
	written sync.Map
}

// patiently makes a call again while it cannot be true that the bucket, or an object, is missing.
// For some minutes after versioning is first turned on, S3 may say so now and then.
func patiently[In, Out any](ctx context.Context, f *Folder, name string, do call[In, Out], input *In) (*Out, error) {
	for pause := 50 * time.Millisecond; ; pause *= 2 {
		out, err := do(ctx, input)
		_, isWritten := f.young.written.Load(f.Key(name))
		isUntrue := awsapi.HasCode(err, "NoSuchBucket") || (isWritten && awsapi.HasCode(err, "NoSuchKey"))
		if !isUntrue || !f.young.isSo.Load() || pause > longestPause || !retry.Sleep(ctx, pause) {
			return out, err
		}
	}
}

const longestPause = 4 * time.Second
