// Package catalog finds a cluster's backups, wherever they lie, and opens them. It needs neither the API nor an agent.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"filippo.io/age"

	"slipway/internal/backup"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/rollout"
	"slipway/internal/seal"
)

// Latest stands for the newest sound backup.
const Latest = "latest"

// Shelf is one place that may have backups.
type Shelf struct {
	Name string
	List func(context.Context) ([]backup.Copy, error)
}

// Catalog is that of one cluster, which may have lost its state.
type Catalog struct {
	client.Reporter
	Store   client.Store
	Cluster string
	// UID is empty if the state is lost.
	UID string
	// Shelves are the places besides the state.
	Shelves []Shelf
	// IdentityFile may hold more keys than the state has.
	IdentityFile string
}

// Entry is one backup, with all its copies.
type Entry struct {
	Name    string    `json:"name"`
	Created time.Time `json:"created"`
	Size    int64     `json:"size"`
	Places  []string  `json:"places"`

	copies []backup.Copy
	// inState is how many of the copies, which come first, lie with the state.
	inState int
}

const listTimeout = 30 * time.Second

// List returns the newest first. It warns of each place that cannot be asked.
func (c Catalog) List(ctx context.Context) ([]Entry, error) {
	c.Progress(c.Cluster, "looking for backups")
	defer c.Done(c.Cluster, "")
	inState, err := c.Store.Backups()
	if err != nil {
		return nil, err
	}
	elsewhere := rollout.Map(c.Shelves, func(shelf Shelf) []backup.Copy {
		listing, cancel := context.WithTimeoutCause(ctx, listTimeout, errors.New("it does not answer"))
		defer cancel()
		copies, err := shelf.List(listing)
		if err != nil && ctx.Err() == nil {
			c.Warn(fmt.Sprintf("the backups on %s are unknown: %v", shelf.Name, cmp.Or(context.Cause(listing), err)))
		}
		return copies
	})
	entries := []Entry{}
	for n, found := range slices.Concat(inState, slices.Concat(elsewhere...)) {
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == found.Name })
		if i < 0 {
			i, entries = len(entries), append(entries, Entry{Name: found.Name, Created: backup.TimeOf(found.Name), Size: found.Size})
		}
		entries[i].Places, entries[i].copies = append(entries[i].Places, found.Place), append(entries[i].copies, found)
		if n < len(inState) {
			entries[i].inState++
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(b.Name, a.Name) })
	return entries, ctx.Err()
}

// Found is a backup that has been read to its end. The caller closes it.
type Found struct {
	*backup.Backup
	// Source is where it was read.
	Source string
	// Name is empty for a file of the user's. IsInState is set if it lies with the state.
	Name      string
	IsInState bool
}

// ErrNone says that no backup was found for Latest.
var ErrNone = errors.New("no sound backup was found")

// Open reads a file, a backup that List names, or Latest.
func (c Catalog) Open(ctx context.Context, what string) (*Found, error) {
	identities, err := c.identities(ctx)
	if err != nil {
		return nil, err
	}
	if what != Latest {
		if found, err := OpenFile(what, identities); !errors.Is(err, fs.ErrNotExist) || backup.ClusterOf(what) == "" {
			return found, err
		}
	}
	entries, err := c.List(ctx)
	if err != nil {
		return nil, err
	}
	if what == Latest {
		return c.newest(ctx, entries, identities)
	}
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == what })
	if i < 0 {
		return nil, fmt.Errorf("%s is neither a file nor a backup that slipway backup list shows", what)
	}
	return c.open(ctx, entries[i], identities)
}

// OpenFile reads a file of this machine.
func OpenFile(path string, identities []age.Identity) (*Found, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	read, err := backup.Read(file, path, identities)
	if err != nil {
		return nil, err
	}
	return &Found{Backup: read, Source: path}, nil
}

func (c Catalog) identities(ctx context.Context) ([]age.Identity, error) {
	given, err := seal.Identities(ctx, c.IdentityFile)
	if err != nil {
		return nil, err
	}
	own, _ := c.Store.Keys() // They may be lost.
	kept, err := c.Store.KeptKeys(ctx)
	if err != nil {
		c.Warn(err.Error())
	}
	return slices.Concat(own.BackupIdentities(), kept, given), nil
}

// newest passes over what is damaged or another cluster's, and over what a restore has thrown away.
func (c Catalog) newest(ctx context.Context, entries []Entry, identities []age.Identity) (*Found, error) {
	for _, entry := range entries {
		if backup.IsDiscarded(entry.Name) {
			continue
		}
		found, err := c.open(ctx, entry, identities)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		// It may be sound, and an older one would lose more than need be.
		case errors.Is(err, backup.ErrLocked), errors.Is(err, backup.ErrNoRoom):
			return nil, fmt.Errorf("%w; or name an older one of slipway backup list", err)
		case err != nil:
			c.Warn(err.Error())
		case c.UID == "" || found.UID == c.UID:
			return found, nil
		default:
			found.Close()
			c.Warn(found.Source + " is of another cluster of the same name")
		}
	}
	return nil, fmt.Errorf("%w of %s, in %s or elsewhere; name a file", ErrNone, c.Cluster, c.Store)
}

// open tries each copy in turn.
func (c Catalog) open(ctx context.Context, entry Entry, identities []age.Identity) (*Found, error) {
	defer c.Done(c.Cluster, "")
	var troubles []error
	for i, each := range entry.copies {
		found := &Found{Source: each.Place + "/" + each.Name, Name: each.Name, IsInState: i < entry.inState}
		c.Progress(c.Cluster, "reading "+found.Source)
		content, err := each.Open(ctx)
		if err == nil {
			found.Backup, err = backup.Read(content, found.Source, identities)
			content.Close()
		}
		if err != nil {
			troubles = append(troubles, err)
			continue
		}
		for _, trouble := range troubles {
			c.Warn(trouble.Error())
		}
		return found, nil
	}
	return nil, errors.Join(troubles...)
}
