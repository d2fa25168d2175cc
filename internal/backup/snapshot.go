package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"go.etcd.io/bbolt"
)

// Snapshot is one of etcd, in an open file.
type Snapshot struct {
	file *os.File
	Size int64
}

// Spool holds what write gives, in a file of dir that has no name.
func Spool(dir string, write func(io.Writer) error) (*Snapshot, error) {
	file, err := unnamedFile(dir)
	if err != nil {
		return nil, err
	}
	return SpoolIn(file, write)
}

// SpoolIn is Spool with an empty file, which the Snapshot takes over.
func SpoolIn(file *os.File, write func(io.Writer) error) (*Snapshot, error) {
	s := &Snapshot{file: file}
	err := write(file)
	if err == nil {
		s.Size, err = file.Seek(0, io.SeekEnd)
	}
	if err == nil {
		err = checkDigest(s.Reader(), s.Size)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// unnamedFile leaves nothing behind, however the process ends.
func unnamedFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, ".slipway-snapshot-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// Reader reads it from its start.
func (s *Snapshot) Reader() io.Reader { return io.NewSectionReader(s.file, 0, s.Size) }

// Close frees its space.
func (s *Snapshot) Close() { s.file.Close() }

// checkDigest reads a snapshot, and verifies the digest with which etcd ends it.
func checkDigest(r io.Reader, size int64) error {
	digest, stated := sha256.New(), make([]byte, sha256.Size)
	if size > sha256.Size {
		if _, err := io.CopyN(digest, r, size-sha256.Size); err != nil {
			return err
		}
		if _, err := io.ReadFull(r, stated); err != nil {
			return err
		}
	}
	if !bytes.Equal(digest.Sum(nil), stated) {
		return errors.New("the etcd snapshot is cut off or damaged")
	}
	return nil
}

// Revision returns the number of its last write. Of two snapshots of one cluster, the later has the higher.
func (s *Snapshot) Revision() (int64, error) { return RevisionOf(s.file) }

// RevisionOf is Revision for any open snapshot. It reads only a few pages.
func RevisionOf(file *os.File) (revision int64, err error) {
	reopen := func(string, int, os.FileMode) (*os.File, error) {
		descriptor, err := syscall.Dup(int(file.Fd()))
		return os.NewFile(uintptr(descriptor), file.Name()), err
	}
	db, err := bbolt.Open(file.Name(), 0, &bbolt.Options{ReadOnly: true, OpenFile: reopen})
	if err != nil {
		return 0, fmt.Errorf("the etcd snapshot cannot be read: %w", err)
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		var last []byte
		if writes := tx.Bucket([]byte("key")); writes != nil {
			last, _ = writes.Cursor().Last()
		}
		if len(last) < 8 {
			return errors.New("the etcd snapshot is empty")
		}
		revision = int64(binary.BigEndian.Uint64(last))
		return nil
	})
	return revision, err
}
