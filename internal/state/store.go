package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bucket"
	"slipway/internal/node/versions"
)

// ErrNotFound says that there is no state for a cluster.
var ErrNotFound = errors.New("no such cluster")

const (
	recordFile  = "state.json"
	keysFile    = "keys.json"
	lockFile    = "lock"
	snapshotDir = "snapshots"
	historyFile = "history.json"
	inputDir    = "inputs"
)

// folder is a directory, or a place in S3. Its writes take no context, as an
// interrupt must not cut off the record of what was done.
type folder interface {
	fmt.Stringer
	read(name string) ([]byte, error)
	write(name string, data []byte) error
	// forgetOlder removes the earlier versions of a file, where any are kept.
	forgetOlder(name string) error
	// sizes returns those of the files in a folder of this one, by name.
	sizes(dir string) (map[string]int64, error)
	open(ctx context.Context, name string) (io.ReadCloser, error)
	// put stores the large file that write makes.
	put(name string, write func(path string) error) error
	// purge removes the chosen files of such a folder for good.
	purge(dir string, chosen func(name string) bool) error
	// remove deletes all else that Slipway stored.
	remove() error
	children() ([]string, error)
	child(name string) folder
	lock(operation string) (heldLock, error)
	// Holder says who has the lock; "" if nobody does.
	Holder() string
	// Unlock takes the lock away from its holder, whom it returns; "" if none.
	Unlock() (string, error)
}

// Store is the folder that holds one cluster's state.
type Store struct{ folder }

// Root is the place that holds a Store for each cluster.
type Root struct{ folder folder }

// OpenRoot opens a directory or an S3 address; with neither, the default
// directory. region, which may be empty, is where a missing bucket is to be made.
func OpenRoot(ctx context.Context, location, region string) (root Root, err error) {
	if awsname.IsAddress(location) {
		place, err := awsname.ParseFolder(location, region)
		if err != nil {
			return root, fmt.Errorf("%s %w", location, err)
		}
		root.folder, err = openS3(ctx, place)
		return root, err
	}
	if location == "" {
		location, err = Home()
	}
	return Root{newDirectory(location)}, err
}

// Store returns that of a cluster, which need not exist.
func (r Root) Store(name string) (Store, error) {
	if name != filepath.Base(name) || name == ".." || name == "." {
		return Store{}, fmt.Errorf("%q is not a cluster's name", name)
	}
	return Store{r.folder.child(name)}, nil
}

// List returns the stores of the clusters that exist.
func (r Root) List() (stores []Store, err error) {
	names, err := r.folder.children()
	for _, name := range names {
		stores = append(stores, Store{r.folder.child(name)})
	}
	return stores, err
}

// Bucket returns the store's place in S3; nil for a directory.
func (s Store) Bucket() *bucket.Folder {
	if remote, ok := s.folder.(*s3Folder); ok {
		return remote.objects
	}
	return nil
}

// Load reads the record. It refuses one that a later release wrote.
func (s Store) Load() (*Record, error) {
	data, err := s.read(recordFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: there is no state in %s; check the name, --state and SLIPWAY_HOME", ErrNotFound, s)
	} else if err != nil {
		return nil, err
	}
	return ParseRecord(s.child(recordFile).String(), data)
}

// Save replaces the record. The caller holds the lock.
func (s Store) Save(record *Record) error {
	record.Format, record.Slipway = Format, versions.Slipway()
	return s.writeJSON(recordFile, record)
}

func (s Store) writeJSON(name string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if err := s.write(name, append(data, '\n')); err != nil {
		return fmt.Errorf("cannot write the state, which stays as it was: %w", err)
	}
	return nil
}

// Locate returns the store of a cluster; see OpenRoot.
func Locate(ctx context.Context, name, location, region string) (Store, error) {
	root, err := OpenRoot(ctx, location, region)
	if err != nil {
		return Store{}, err
	}
	return root.Store(name)
}
