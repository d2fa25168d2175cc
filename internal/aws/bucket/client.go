package bucket

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

type call[In, Out any] func(context.Context, *In, ...func(*s3.Options)) (*Out, error)

// client has only the calls in use, since holding the SDK's would keep all of S3 in the program.
type client struct {
	GetObject            call[s3.GetObjectInput, s3.GetObjectOutput]
	PutObject            call[s3.PutObjectInput, s3.PutObjectOutput]
	DeleteObject         call[s3.DeleteObjectInput, s3.DeleteObjectOutput]
	ListObjectsV2        call[s3.ListObjectsV2Input, s3.ListObjectsV2Output]
	ListObjectVersions   call[s3.ListObjectVersionsInput, s3.ListObjectVersionsOutput]
	HeadBucket           call[s3.HeadBucketInput, s3.HeadBucketOutput]
	CreateBucket         call[s3.CreateBucketInput, s3.CreateBucketOutput]
	PutBucketVersioning  call[s3.PutBucketVersioningInput, s3.PutBucketVersioningOutput]
	PutPublicAccessBlock call[s3.PutPublicAccessBlockInput, s3.PutPublicAccessBlockOutput]
	GetBucketVersioning  call[s3.GetBucketVersioningInput, s3.GetBucketVersioningOutput]
	GetBucketEncryption  call[s3.GetBucketEncryptionInput, s3.GetBucketEncryptionOutput]
}

func newClient(cfg aws.Config, region, endpoint string) client {
	cfg.Region = region
	cfg.RequestChecksumCalculation, cfg.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
	c := s3.NewFromConfig(cfg, func(options *s3.Options) {
		if endpoint != "" {
			options.BaseEndpoint, options.UsePathStyle = &endpoint, true // Few other stores have a DNS name for each bucket.
		}
	})
	return client{c.GetObject, c.PutObject, c.DeleteObject, c.ListObjectsV2, c.ListObjectVersions,
		c.HeadBucket, c.CreateBucket, c.PutBucketVersioning, c.PutPublicAccessBlock, c.GetBucketVersioning, c.GetBucketEncryption}
}
