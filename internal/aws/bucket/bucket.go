// Package bucket reads and writes the objects of a folder in S3.
package bucket

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
)

// Folder is a place in S3, and a way to it. Names are relative to it.
type Folder struct {
	awsname.Folder
	client client
	young  *youngBucket
}

// New returns a folder whose region is known.
func New(cfg aws.Config, folder awsname.Folder) *Folder { return NewAt(cfg, folder, "") }

// NewAt is New for a store at another endpoint than AWS's, if that is not empty.
func NewAt(cfg aws.Config, folder awsname.Folder, endpoint string) *Folder {
	return &Folder{folder, newClient(cfg, folder.Region, endpoint), &youngBucket{}}
}

// At returns a folder of another bucket in the same region.
func (f *Folder) At(folder awsname.Folder) *Folder { return &Folder{folder, f.client, &youngBucket{}} }

// ErrChanged says that an object is not as a conditional write expected.
var ErrChanged = errors.New("somebody else has changed it")

// explain maps what is missing to fs.ErrNotExist, and a lost race to ErrChanged.
func (f *Folder) explain(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case awsapi.HasCode(err, "NoSuchKey", "NoSuchBucket", "NotFound"):
		err = fs.ErrNotExist
	case awsapi.HasCode(err, "PreconditionFailed", "ConditionalRequestConflict"):
		err = ErrChanged
	}
	return fmt.Errorf("%s: %w", f.Sub(name), awsapi.Explain(err))
}

func (f *Folder) key(name string) *string { return new(f.Key(name)) }

// Open returns an object's content and its tag.
func (f *Folder) Open(ctx context.Context, name string) (content io.ReadCloser, tag string, err error) {
	out, err := patiently(ctx, f, name, f.client.GetObject, &s3.GetObjectInput{Bucket: &f.Bucket, Key: f.key(name)})
	if err != nil {
		return nil, "", f.explain(name, err)
	}
	return out.Body, aws.ToString(out.ETag), nil
}

// Read is Open for a small object.
func (f *Folder) Read(ctx context.Context, name string) (data []byte, tag string, err error) {
	content, tag, err := f.Open(ctx, name)
	if err != nil {
		return nil, "", err
	}
	defer content.Close()
	data, err = io.ReadAll(content)
	return data, tag, err
}

// Write stores an object, whatever was there.
func (f *Folder) Write(ctx context.Context, name string, data []byte) error {
	_, err := f.put(ctx, name, data, &s3.PutObjectInput{})
	return f.explain(name, err)
}

// WriteJSON is Write for an object that is served to others.
func (f *Folder) WriteJSON(ctx context.Context, name string, data []byte) error {
	_, err := f.put(ctx, name, data, &s3.PutObjectInput{ContentType: new("application/json")})
	return f.explain(name, err)
}

func (f *Folder) put(ctx context.Context, name string, data []byte, input *s3.PutObjectInput) (*s3.PutObjectOutput, error) {
	input.Bucket, input.Key = &f.Bucket, f.key(name)
	out, err := patiently(ctx, f, name, func(ctx context.Context, input *s3.PutObjectInput, _ ...func(*s3.Options)) (*s3.PutObjectOutput, error) {
		input.Body = bytes.NewReader(data)
		return f.client.PutObject(ctx, input)
	}, input)
	if err == nil {
		f.young.written.Store(f.Key(name), true)
	}
	return out, err
}

// Swap stores an object only if the one there has the tag; with no tag, only if none is there.
func (f *Folder) Swap(ctx context.Context, name, tag string, data []byte) (newTag string, err error) {
	input := &s3.PutObjectInput{IfMatch: &tag}
	if tag == "" {
		input.IfMatch, input.IfNoneMatch = nil, new("*")
	}
	out, err := f.put(ctx, name, data, input)
	if err == nil {
		return aws.ToString(out.ETag), nil
	}
	// A write whose answer was lost fails against itself when it is repeated.
	if stored, storedTag, readErr := f.Read(ctx, name); readErr == nil && bytes.Equal(stored, data) {
		return storedTag, nil
	}
	return "", f.explain(name, err)
}

// Upload streams a large object. S3 refuses it unless it has the digest.
func (f *Folder) Upload(ctx context.Context, name string, content io.Reader, size int64, sha256 string) error {
	digest, err := hex.DecodeString(sha256)
	if err == nil {
		_, err = f.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &f.Bucket, Key: f.key(name), Body: content, ContentLength: &size,
			ChecksumSHA256: new(base64.StdEncoding.EncodeToString(digest))}, s3.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware))
	}
	return f.explain(name, err)
}

// UploadFile is Upload for a file of this machine.
func (f *Folder) UploadFile(ctx context.Context, name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = f.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &f.Bucket, Key: f.key(name), Body: file})
	return f.explain(name, err)
}

// Delete removes an object; with a tag, only if it still has it.
func (f *Folder) Delete(ctx context.Context, name, tag string) error {
	input := &s3.DeleteObjectInput{Bucket: &f.Bucket, Key: f.key(name)}
	if tag != "" {
		input.IfMatch = &tag
	}
	f.young.written.Delete(f.Key(name))
	_, err := f.client.DeleteObject(ctx, input)
	return f.explain(name, err)
}

func (f *Folder) prefixOf(dir string) string { return strings.TrimPrefix(f.Key(dir)+"/", "/") }

// List returns the names of the objects and folders right in a folder. Those of each kind are in order.
func (f *Folder) List(ctx context.Context, dir string) (names []string, err error) {
	objects, err := f.Objects(ctx, dir)
	for _, object := range objects {
		names = append(names, object.Name)
	}
	return names, err
}

// Object is one that is listed. A folder has no Size.
type Object struct {
	Name string
	Size int64
}

// Objects is List with sizes.
func (f *Folder) Objects(ctx context.Context, dir string) (objects []Object, err error) {
	input := &s3.ListObjectsV2Input{Bucket: &f.Bucket, Prefix: new(f.prefixOf(dir)), Delimiter: new("/")}
	for {
		page, err := f.client.ListObjectsV2(ctx, input)
		if awsapi.HasCode(err, "NoSuchBucket") {
			return nil, nil
		} else if err != nil {
			return nil, f.explain(dir, err)
		}
		for _, folder := range page.CommonPrefixes {
			objects = append(objects, Object{Name: strings.TrimSuffix(strings.TrimPrefix(*folder.Prefix, *input.Prefix), "/")})
		}
		for _, object := range page.Contents {
			objects = append(objects, Object{strings.TrimPrefix(*object.Key, *input.Prefix), aws.ToInt64(object.Size)})
		}
		input.ContinuationToken = page.NextContinuationToken
		if !aws.ToBool(page.IsTruncated) {
			return objects, nil
		}
	}
}
