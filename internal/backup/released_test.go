package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"testing"

	"slipway/test/released"
)

func TestReleasedBackupOpensWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		const name = "cluster.slipway-backup"
		b, err := open(files.Path(name), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer b.Close()
		if revision, err := b.Revision(); err != nil || revision < 100 {
			t.Errorf("its revision is %d: %v", revision, err)
		}
		stored := untar(t, files.Read(t, name))
		released.KeepsAll(t, stored["backup.json"], b.Contents)
		if snapshot, err := io.ReadAll(b.Reader()); err != nil || !bytes.Equal(snapshot, stored["snapshot.db"]) {
			t.Errorf("the snapshot is not the stored one: %d bytes of %d, %v", len(snapshot), len(stored["snapshot.db"]), err)
		}
	})
}

func untar(t *testing.T, packed []byte) map[string][]byte {
	t.Helper()
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	members, archive := map[string][]byte{}, tar.NewReader(unzipper)
	for header, err := archive.Next(); !errors.Is(err, io.EOF); header, err = archive.Next() {
		if err != nil {
			t.Fatal(err)
		}
		if members[header.Name], err = io.ReadAll(archive); err != nil {
			t.Fatal(err)
		}
	}
	return members
}
