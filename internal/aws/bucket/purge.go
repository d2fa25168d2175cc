package bucket

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

// version is one of an object's, or a marker that hides those before it.
type version struct {
	key, id  *string
	isLatest bool
}

// Purge removes for good, with all their versions, the chosen objects below a folder.
func (f *Folder) Purge(ctx context.Context, dir string, chosen func(name string) bool) error {
	prefix := f.prefixOf(dir)
	versions, err := f.versions(ctx, prefix)
	if err != nil {
		return f.explain(dir, err)
	}
	var older, latest []version
	for _, v := range versions {
		switch {
		case !chosen(strings.TrimPrefix(*v.key, prefix)):
		case v.isLatest:
			latest = append(latest, v)
		default:
			older = append(older, v)
		}
	}
	// The latest go last, so that an interruption brings no older one back.
	if err = f.deleteVersions(ctx, older); err == nil {
		err = f.deleteVersions(ctx, latest)
	}
	return f.explain(dir, err)
}

// PurgeOlder removes for good all versions of an object but the latest.
func (f *Folder) PurgeOlder(ctx context.Context, name string) error {
	versions, err := f.versions(ctx, f.Key(name))
	if err == nil {
		err = f.deleteVersions(ctx, slices.DeleteFunc(versions, func(v version) bool { return v.isLatest || *v.key != f.Key(name) }))
	}
	return f.explain(name, err)
}

func (f *Folder) versions(ctx context.Context, prefix string) (versions []version, err error) {
	input := &s3.ListObjectVersionsInput{Bucket: &f.Bucket, Prefix: &prefix}
	for {
		page, err := f.client.ListObjectVersions(ctx, input)
		if err != nil {
			return nil, err
		}
		for _, v := range page.Versions {
			versions = append(versions, version{v.Key, v.VersionId, aws.ToBool(v.IsLatest)})
		}
		for _, marker := range page.DeleteMarkers {
			versions = append(versions, version{marker.Key, marker.VersionId, aws.ToBool(marker.IsLatest)})
		}
		input.KeyMarker, input.VersionIdMarker = page.NextKeyMarker, page.NextVersionIdMarker
		if !aws.ToBool(page.IsTruncated) {
			return versions, nil
		}
	}
}

// deleteVersions takes several at a time, since each renewal of a lock leaves one.
func (f *Folder) deleteVersions(ctx context.Context, versions []version) error {
	const keptConnections = 10 // By the SDK, to one host.
	deleting, ctx := errgroup.WithContext(ctx)
	deleting.SetLimit(keptConnections)
	for _, v := range versions {
		deleting.Go(func() error {
			_, err := f.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &f.Bucket, Key: v.key, VersionId: v.id})
			return err
		})
	}
	return deleting.Wait()
}
