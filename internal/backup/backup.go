// Package backup writes and reads backups: a gzipped tar of a cluster's keys,
// its state and an etcd snapshot, which may be encrypted with age.
package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"filippo.io/age"
	"github.com/klauspost/compress/gzip"

	"slipway/internal/node/stored"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
	"slipway/internal/sys/atomicfile"
)

// Format is the version of a backup.
const Format = 1

const (
	contentsName = "backup.json"
	snapshotName = "snapshot.db"
)

// Contents is all of a backup but the snapshot.
type Contents struct {
	Format     int       `json:"format"`
	Cluster    string    `json:"cluster"`
	UID        string    `json:"uid"`
	Kubernetes string    `json:"kubernetes"`
	Created    time.Time `json:"created"`
	Keys       pki.Keys  `json:"keys"`
	// State is the state's record. A backup that a node of 0.1 or 0.2 made has none, but may have its Defaults.
	State    json.RawMessage   `json:"state,omitempty"`
	Defaults versions.Defaults `json:"defaults,omitempty"`
	// Input is the recording of the last applied spec, with all that it read but secrets. 0.1 and 0.2 left it out.
	Input []byte `json:"input,omitempty"`
}

// Backup is one that is known to be whole.
type Backup struct {
	Contents
	*Snapshot
	// Key is the age key that opened it, if it was encrypted.
	Key *age.X25519Identity
}

// ParseRecipients reads age public keys.
func ParseRecipients(keys []string) ([]age.Recipient, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	recipients, err := age.ParseRecipients(strings.NewReader(strings.Join(keys, "\n")))
	if err != nil {
		return nil, errors.New("not an age public key; those start with age1")
	}
	return recipients, nil
}

// Write replaces the file at path with the whole backup, or leaves it as it was. It reads the new file back first.
func (b *Backup) Write(path string, recipientKeys []string) error {
	recipients, err := ParseRecipients(recipientKeys)
	if err != nil {
		return err
	}
	// A node has no key of the recipients, so it needs one of its own to read the file back.
	reader, err := age.GenerateX25519Identity()
	if err != nil {
		return err
	}
	return atomicfile.Fill(path, 0o600, func(file *os.File) error {
		if err := b.encrypt(file, recipients, reader.Recipient()); err != nil {
			return err
		}
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		_, err := new(Backup).read(file, []age.Identity{reader}, io.Discard)
		return err
	})
}

func (b *Backup) encrypt(w io.Writer, recipients []age.Recipient, reader age.Recipient) error {
	if recipients == nil {
		return b.pack(w)
	}
	encrypter, err := age.Encrypt(w, append(recipients, reader)...)
	if err != nil {
		return err
	}
	return errors.Join(b.pack(encrypter), encrypter.Close())
}

func (b *Backup) pack(w io.Writer) error {
	contents := b.Contents
	contents.Format = Format
	described, err := json.MarshalIndent(contents, "", "  ")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, bufferSize)
	zipper, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // The level is valid.
	archive := tar.NewWriter(zipper)
	add := func(name string, size int64, r io.Reader) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: size, ModTime: contents.Created}); err != nil {
			return err
		}
		_, err := io.Copy(archive, r)
		return err
	}
	if err := add(contentsName, int64(len(described)), bytes.NewReader(described)); err != nil {
		return err
	}
	if err := add(snapshotName, b.Size, b.Reader()); err != nil {
		return err
	}
	return cmp.Or(archive.Close(), zipper.Close(), buffered.Flush())
}

const bufferSize = 256 << 10

// ErrLocked says that none of the keys at hand opens a backup.
var ErrLocked = errors.New("is encrypted, and no key at hand opens it; give its age key with --identity FILE")

// ErrNoRoom says that this machine cannot hold its snapshot.
var ErrNoRoom = errors.New("there is no room")

// Read reads a backup to its end. source names it in errors. The caller closes the result.
func Read(r io.Reader, source string, identities []age.Identity) (*Backup, error) {
	spool, err := unnamedFile("")
	if err != nil {
		return nil, err
	}
	b := &Backup{}
	size, err := b.read(r, identities, spool)
	switch {
	case err == nil:
		b.Snapshot = &Snapshot{spool, size}
		return b, nil
	case errors.Is(err, ErrLocked):
		err = fmt.Errorf("%s %w", source, err)
	case b.Format > Format:
		err = stored.CheckFormat(source, b.Format, Format)
	case errors.Is(err, syscall.ENOSPC):
		err = fmt.Errorf("%w to unpack %s in %s; set TMPDIR to a larger disk", ErrNoRoom, source, os.TempDir())
	default:
		err = fmt.Errorf("%s is damaged or is no Slipway backup: %w", source, err)
	}
	spool.Close()
	return nil, err
}

// read fills in the Contents, and writes the snapshot out.
func (b *Backup) read(r io.Reader, identities []age.Identity, snapshot io.Writer) (size int64, err error) {
	plain, err := b.decrypt(bufio.NewReaderSize(r, bufferSize), identities)
	if err != nil {
		return 0, err
	}
	unzipper, err := gzip.NewReader(plain)
	if err != nil {
		return 0, err
	}
	archive := tar.NewReader(unzipper)
	if header, err := archive.Next(); err != nil || header.Name != contentsName {
		return 0, errors.New("it has no " + contentsName)
	}
	if err := json.NewDecoder(archive).Decode(&b.Contents); err != nil || b.Format > Format {
		return 0, cmp.Or(err, errors.New("its format is unknown"))
	}
	header, err := archive.Next()
	if err != nil || header.Name != snapshotName {
		return 0, errors.New("it has no " + snapshotName)
	}
	if err := checkDigest(io.TeeReader(archive, snapshot), header.Size); err != nil {
		return 0, err
	}
	// gzip's checksum, which covers the keys, is at the very end.
	_, err = io.Copy(io.Discard, unzipper)
	return header.Size, err
}

func (b *Backup) decrypt(r *bufio.Reader, identities []age.Identity) (io.Reader, error) {
	const magic = "age-encryption.org/"
	if start, _ := r.Peek(len(magic)); string(start) != magic {
		return r, nil
	}
	if len(identities) == 0 {
		return nil, ErrLocked
	}
	plain, err := age.Decrypt(r, noting{identities, b})
	if _, isForeign := errors.AsType[*age.NoIdentityMatchError](err); isForeign {
		return nil, ErrLocked
	}
	return plain, err
}

// noting is an age.Identity that tries several, and tells a Backup which has opened it.
type noting struct {
	identities []age.Identity
	backup     *Backup
}

func (n noting) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	for _, identity := range n.identities {
		if key, err := identity.Unwrap(stanzas); !errors.Is(err, age.ErrIncorrectIdentity) {
			n.backup.Key, _ = identity.(*age.X25519Identity)
			return key, err
		}
	}
	return nil, age.ErrIncorrectIdentity
}
