package backup

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bucket"
	"slipway/internal/node/revision"
)

// Bucket is the folder of backup.to.
type Bucket struct {
	*bucket.Folder
	Cluster string
}

// ParseLogin reads ACCESS_KEY_ID:SECRET_ACCESS_KEY.
func ParseLogin(login []byte) (aws.CredentialsProvider, error) {
	line := strings.TrimSpace(string(login))
	id, secret, _ := strings.Cut(line, ":")
	if id == "" || secret == "" || strings.ContainsAny(line, " \n") {
		return nil, errors.New("is not ACCESS_KEY_ID:SECRET_ACCESS_KEY on one line")
	}
	return credentials.NewStaticCredentialsProvider(id, secret, ""), nil
}

// OpenBucket calls nothing. With no login, AWS's usual settings supply one, as the options change them.
func OpenBucket(ctx context.Context, cluster string, to revision.Bucket, login []byte, options ...func(*config.LoadOptions) error) (Bucket, error) {
	folder, err := awsname.ParseFolder(to.Address, to.Region)
	if err != nil {
		return Bucket{}, err
	}
	if len(login) > 0 {
		provider, err := ParseLogin(login)
		if err != nil {
			return Bucket{}, err
		}
		options = append(options, config.WithCredentialsProvider(provider))
	}
	cfg, err := awsapi.Load(ctx, options...)
	return Bucket{bucket.NewAt(cfg, folder, to.Endpoint), cluster}, err
}

// Copies lists the cluster's backups, the oldest first.
func (b Bucket) Copies(ctx context.Context) (copies []Copy, err error) {
	objects, err := b.Objects(ctx, "")
	for _, object := range objects {
		if ClusterOf(object.Name) != b.Cluster {
			continue
		}
		copies = append(copies, Copy{Name: object.Name, Size: object.Size, Place: b.String(), Open: func(ctx context.Context) (io.ReadCloser, error) {
			content, _, err := b.Open(ctx, object.Name)
			return content, err
		}})
	}
	return copies, err
}

// Add stores a file, and then deletes all but the newest few. Older versions are left to the bucket's own rules.
// Backups from before the cluster was created stay. They may be all that is left of an earlier cluster of its name.
func (b Bucket) Add(ctx context.Context, path string, keep int, created time.Time) error {
	if err := b.UploadFile(ctx, filepath.Base(path), path); err != nil {
		return err
	}
	copies, err := b.Copies(ctx)
	for _, old := range copies[:max(len(copies)-keep, 0)] {
		if old.Name != filepath.Base(path) && !TimeOf(old.Name).Before(created) {
			err = errors.Join(err, b.Delete(ctx, old.Name, ""))
		}
	}
	return err
}
