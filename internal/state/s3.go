package state

import (
	"context"
	"errors"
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
	"slipway/internal/backup"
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
	if !f.isMade {
		if err := f.objects.Create(ctx); err != nil {
			return err
		}
		f.isMade = true
	}
	if f.lease != nil {
		if err := f.lease.hold(ctx); err != nil {
			return err
		}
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

func (f *s3Folder) forgetOlder(name string) error {
	ctx, cancel := context.WithTimeout(f.ctx, callTimeout)
	defer cancel()
	return f.objects.PurgeOlder(ctx, name)
}

func (f *s3Folder) removeInputs(chosen func(name string) bool) error {
	ctx, cancel := context.WithTimeout(f.ctx, callTimeout)
	defer cancel()
	return f.objects.Purge(ctx, inputDir, func(name string) bool {
		if !chosen(name) {
			return false
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.tags, path.Join(inputDir, name))
		return true
	})
}

func (f *s3Folder) KeepSnapshot(name string, write func(path string) error) (string, error) {
	name = path.Join(snapshotDir, name)
	dir, err := os.MkdirTemp("", "slipway-snapshot-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	staged := filepath.Join(dir, path.Base(name))
	if err = write(staged); err == nil {
		err = f.objects.UploadFile(f.ctx, name, staged)
	}
	return f.objects.Sub(name).String(), err
}

// Remove keeps the newest backup. The record outlasts all but the keys and the lock, so that it can be repeated.
func (f *s3Folder) Remove() (kept string, err error) {
	newest, err := f.newestBackup()
	if err != nil {
		return "", err
	}
	if err := f.removeInputs(isInputFile); err != nil {
		return "", err
	}
	for _, chosen := range []func(name string) bool{
		func(name string) bool { return name == historyFile || (isBootStoreOrBackup(name) && name != newest) },
		func(name string) bool { return name == recordFile },
		func(name string) bool { return name == keysFile || name == lockFile },
	} {
		if err := f.objects.Purge(f.ctx, "", chosen); err != nil {
			return "", err
		}
	}
	if newest == "" {
		return "", nil
	}
	return f.objects.Sub(newest).String(), nil
}

var (
	backupDirs    = []string{awsname.BackupDir, snapshotDir}
	bootStoreDirs = []string{awsname.AgentDir, awsname.StoreDir, awsname.BootDir, awsname.PoolDir, awsname.HostDir, awsname.TemplateDir}
)

// isBootStoreOrBackup leaves out what a user keeps beside the backups.
func isBootStoreOrBackup(name string) bool {
	dir, rest, _ := strings.Cut(name, "/")
	return slices.Contains(bootStoreDirs, dir) || (slices.Contains(backupDirs, dir) && backup.IsFileName(rest))
}

func (f *s3Folder) newestBackup() (newest string, err error) {
	for _, dir := range backupDirs {
		names, err := f.objects.List(f.ctx, dir)
		if err != nil {
			return "", err
		}
		for _, name := range names {
			if backup.IsFileName(name) && (newest == "" || name >= path.Base(newest)) {
				newest = path.Join(dir, name)
			}
		}
	}
	return newest, nil
}
