package state

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bucket"
)

// s3Folder writes a file only over the version that it last saw, so that a
// holder who has lost the lock cannot undo the next one's work.
type s3Folder struct {
	ctx     context.Context
	objects *bucket.Folder

	mu sync.Mutex
	// isMade is false while the bucket does not exist.
	isMade bool
	tags   map[string]string
	// lease is the lock that this process holds, or will once there is a bucket.
	lease *lease
}

const callTimeout = 2 * time.Minute

func openS3(ctx context.Context, place awsname.Folder) (*s3Folder, error) {
	objects, exists, err := bucket.Find(ctx, place)
	return &s3Folder{ctx: context.WithoutCancel(ctx), objects: objects, isMade: exists}, err
}

func (f *s3Folder) String() string { return f.objects.String() }

func (f *s3Folder) child(name string) folder {
	objects := *f.objects
	objects.Folder = objects.Sub(name)
	return &s3Folder{ctx: f.ctx, objects: &objects, isMade: f.isMade, tags: map[string]string{}}
}

func (f *s3Folder) children() ([]string, error) {
	names, err := f.objects.List(f.ctx, "")
	return slices.DeleteFunc(names, func(name string) bool {
		_, _, err := f.objects.Read(f.ctx, path.Join(name, recordFile))
		return errors.Is(err, fs.ErrNotExist)
	}), err
}

func (f *s3Folder) read(name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(f.ctx, callTimeout)
	defer cancel()
	f.mu.Lock()
	defer f.mu.Unlock()
	data, tag, err := f.objects.Read(ctx, name)
	f.tags[name] = tag
	return data, err
}

func (f *s3Folder) write(name string, data []byte) (err error) {
	ctx, cancel := context.WithTimeout(f.ctx, callTimeout)
	defer cancel()
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.prepare(ctx); err != nil {
		return err
	}
	tag, seen := f.tags[name]
	if !seen {
		if _, tag, err = f.objects.Read(ctx, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if tag, err = f.objects.Swap(ctx, name, tag, data); err == nil {
		f.tags[name] = tag
	}
	return err
}

// prepare makes the bucket, and takes the lock that waited for it. The caller holds mu.
func (f *s3Folder) prepare(ctx context.Context) error {
	if !f.isMade {
		if err := f.objects.Create(ctx); err != nil {
			return err
		}
		f.isMade = true
	}
	if f.lease == nil {
		return nil
	}
	return f.lease.hold(ctx)
}

func (f *s3Folder) forgetOlder(name string) error {
	ctx, cancel := context.WithTimeout(f.ctx, callTimeout)
	defer cancel()
	return f.objects.PurgeOlder(ctx, name)
}

func (f *s3Folder) purge(dir string, chosen func(name string) bool) error {
	ctx, cancel := context.WithTimeout(f.ctx, callTimeout)
	defer cancel()
	return f.objects.Purge(ctx, dir, func(name string) bool {
		if !chosen(name) {
			return false
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.tags, path.Join(dir, name))
		return true
	})
}

func (f *s3Folder) sizes(dir string) (map[string]int64, error) {
	ctx, cancel := context.WithTimeout(f.ctx, callTimeout)
	defer cancel()
	objects, err := f.objects.Objects(ctx, dir)
	sizes := map[string]int64{}
	for _, object := range objects {
		sizes[object.Name] = object.Size
	}
	return sizes, err
}

func (f *s3Folder) open(ctx context.Context, name string) (io.ReadCloser, error) {
	content, _, err := f.objects.Open(ctx, name)
	return content, err
}

func (f *s3Folder) put(name string, write func(path string) error) error {
	dir, err := os.MkdirTemp("", "slipway-snapshot-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	staged := filepath.Join(dir, path.Base(name))
	if err := write(staged); err != nil {
		return err
	}
	f.mu.Lock()
	err = f.prepare(f.ctx)
	f.mu.Unlock()
	if err != nil {
		return err
	}
	return f.objects.UploadFile(f.ctx, name, staged)
}

// remove has the record outlast all but the keys and the lock, so that it can be repeated.
func (f *s3Folder) remove() error {
	for _, chosen := range []func(name string) bool{
		func(name string) bool { return name == historyFile || isInBootStore(name) },
		func(name string) bool { return name == recordFile },
		func(name string) bool { return name == keysFile || name == lockFile },
	} {
		if err := f.objects.Purge(f.ctx, "", chosen); err != nil {
			return err
		}
	}
	return nil
}

func isInBootStore(name string) bool {
	dir, _, _ := strings.Cut(name, "/")
	return slices.Contains([]string{awsname.AgentDir, awsname.StoreDir, awsname.BootDir, awsname.PoolDir, awsname.HostDir, awsname.TemplateDir}, dir)
}
