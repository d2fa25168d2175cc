// Package backup writes and reads backups: a gzipped tar of a cluster's keys
// and an etcd snapshot, which may be encrypted with age.
package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"filippo.io/age"

	"slipway/internal/node/stored"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
	"slipway/internal/seal"
	"slipway/internal/sys/atomicfile"
)

// Format is the version of a backup.
const Format = 1

// Suffix ends the name of each backup that Slipway names itself.
const Suffix = ".slipway-backup"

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
	// State is the state's record. A backup that a node made has none, but its Defaults.
	State    json.RawMessage   `json:"state,omitempty"`
	Defaults versions.Defaults `json:"defaults,omitempty"`
}

// TimeLayout is that of the time at the start of a FileName.
const TimeLayout = "20060102T150405Z"

// FileName returns a name that sorts by time.
func (c Contents) FileName() string {
	return c.Created.UTC().Format(TimeLayout) + "-" + c.Cluster + Suffix
}

var fileNamePattern = regexp.MustCompile(`^\d{8}T\d{6}Z-[^/]+` + regexp.QuoteMeta(Suffix) + `$`)

// IsFileName tells what FileName gives from a user's own file, which is never pruned.
func IsFileName(name string) bool { return fileNamePattern.MatchString(name) }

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

// Write replaces the file at path with a whole backup, or leaves it as it was.
func Write(path string, contents Contents, recipientKeys []string, snapshot func(io.Writer) error) error {
	recipients, err := ParseRecipients(recipientKeys)
	if err != nil {
		return err
	}
	spool, err := unnamedFile(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := snapshot(spool); err != nil {
		return err
	}
	size, err := checkSnapshot(spool)
	if err != nil {
		return err
	}
	return atomicfile.Fill(path, 0o600, func(file *os.File) error {
		if recipients == nil {
			return pack(file, contents, io.NewSectionReader(spool, 0, size))
		}
		encrypter, err := age.Encrypt(file, recipients...)
		if err != nil {
			return err
		}
		return errors.Join(pack(encrypter, contents, io.NewSectionReader(spool, 0, size)), encrypter.Close())
	})
}

// unnamedFile leaves nothing behind, however the process ends.
func unnamedFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, ".slipway-snapshot-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// checkSnapshot verifies the digest with which etcd ends a snapshot.
func checkSnapshot(file *os.File) (size int64, err error) {
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return 0, err
	}
	digest, stated := sha256.New(), make([]byte, sha256.Size)
	if size > sha256.Size {
		_, err = io.Copy(digest, io.NewSectionReader(file, 0, size-sha256.Size))
		_, _ = file.ReadAt(stated, size-sha256.Size)
	}
	if err == nil && !bytes.Equal(digest.Sum(nil), stated) {
		err = errors.New("the etcd snapshot is cut off or damaged")
	}
	return size, err
}

func pack(w io.Writer, contents Contents, snapshot *io.SectionReader) error {
	contents.Format = Format
	described, err := json.MarshalIndent(contents, "", "  ")
	if err != nil {
		return err
	}
	zipper := gzip.NewWriter(w)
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
	return errors.Join(add(snapshotName, snapshot.Size(), snapshot), archive.Close(), zipper.Close())
}

// Backup is a backup that has been read to its end and found whole.
type Backup struct {
	Contents
	Snapshot *io.SectionReader
	spool    *os.File
}

// Close frees the snapshot's space.
func (b *Backup) Close() { b.spool.Close() }

// Open reads a backup. identityFile holds the age keys for an encrypted one.
func Open(path, identityFile string) (*Backup, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	plain, err := decrypt(bufio.NewReader(file), identityFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	b := &Backup{}
	if b.spool, err = unnamedFile(""); err != nil {
		return nil, err
	}
	if err = b.unpack(plain); b.Format > Format {
		err = stored.CheckFormat(path, b.Format, Format)
	} else if err != nil {
		err = fmt.Errorf("%s is damaged or is no Slipway backup: %w", path, err)
	}
	if err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func decrypt(r *bufio.Reader, identityFile string) (io.Reader, error) {
	const magic = "age-encryption.org/"
	if start, _ := r.Peek(len(magic)); string(start) != magic {
		return r, nil
	}
	identities, source, err := seal.Identities(identityFile)
	if err != nil {
		return nil, err
	} else if identities == nil {
		return nil, errors.New("is encrypted; give its age key with --identity FILE")
	}
	plain, err := age.Decrypt(r, identities...)
	if _, isForeign := errors.AsType[*age.NoIdentityMatchError](err); isForeign {
		return nil, fmt.Errorf("is encrypted for another key than those in %s", source)
	}
	return plain, err
}

func (b *Backup) unpack(r io.Reader) error {
	unzipper, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	archive := tar.NewReader(unzipper)
	for _, part := range []struct {
		name string
		read func() error
	}{
		{contentsName, func() error { return json.NewDecoder(archive).Decode(&b.Contents) }},
		{snapshotName, func() error { _, err := io.Copy(b.spool, archive); return err }},
	} {
		if header, err := archive.Next(); err != nil || header.Name != part.name {
			return fmt.Errorf("it has no %s", part.name)
		}
		if err := part.read(); err != nil {
			return err
		}
	}
	// gzip's checksum, which covers the keys, is at the very end.
	if _, err := io.Copy(io.Discard, unzipper); err != nil {
		return err
	}
	size, err := checkSnapshot(b.spool)
	b.Snapshot = io.NewSectionReader(b.spool, 0, size)
	return err
}
