package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/pki"
	"slipway/internal/sys/atomicfile/disktest"
)

var contents = Contents{Format: Format, Cluster: "prod", UID: "1234", Kubernetes: "1.34.3",
	Created: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Keys: pki.Keys{"ca.key": []byte("the key")}}

// etcdSnapshot returns bytes that do not compress, and their digest after them.
func etcdSnapshot(size int) []byte {
	data := make([]byte, size-sha256.Size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	digest := sha256.Sum256(data)
	return append(data, digest[:]...)
}

func from(data []byte) func(io.Writer) error {
	return func(w io.Writer) error { _, err := w.Write(data); return err }
}

func newIdentity(t *testing.T) (recipients []string, identities []age.Identity) {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	must(t, err)
	return []string{identity.Recipient().String()}, []age.Identity{identity}
}

func write(path string, recipients []string, snapshot func(io.Writer) error) error {
	spooled, err := Spool(filepath.Dir(path), snapshot)
	if err != nil {
		return err
	}
	defer spooled.Close()
	return (&Backup{Contents: contents, Snapshot: spooled}).Write(path, recipients)
}

func open(path string, identities []age.Identity) (*Backup, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Read(bytes.NewReader(data), path, identities)
}

func written(t *testing.T, recipients []string, snapshot []byte) (path string, data []byte) {
	t.Helper()
	path = filepath.Join(t.TempDir(), contents.FileName())
	must(t, write(path, recipients, from(snapshot)))
	data, err := os.ReadFile(path)
	must(t, err)
	return path, data
}

func wantWhole(t *testing.T, b *Backup, snapshot []byte) {
	t.Helper()
	defer b.Close()
	got, err := io.ReadAll(b.Reader())
	if diff := cmp.Diff(contents, b.Contents); diff != "" || err != nil || !bytes.Equal(got, snapshot) {
		t.Errorf("got a snapshot of %d bytes, %v, and contents (-want +got):\n%s", len(got), err, diff)
	}
}

func TestBackupReadsBackAndOnlyItsOwnerCan(t *testing.T) {
	recipients, identities := newIdentity(t)
	for _, recipients := range [][]string{nil, recipients} {
		snapshot := etcdSnapshot(200 << 10)
		path, _ := written(t, recipients, snapshot)
		b, err := open(path, identities)
		must(t, err)
		wantWhole(t, b, snapshot)
		if info, _ := os.Stat(path); info.Mode() != 0o600 || info.Name() != "20300102T030405Z-prod.slipway-backup" {
			t.Errorf("got %s with the mode %v", info.Name(), info.Mode())
		}
	}
}

func TestEncryptedBackupNeedsItsKey(t *testing.T) {
	recipients, _ := newIdentity(t)
	_, otherKey := newIdentity(t)
	path, _ := written(t, recipients, etcdSnapshot(100))
	for _, identities := range [][]age.Identity{nil, otherKey} {
		_, err := open(path, identities)
		problemtest.ExpectError(t, err, path+" is encrypted, and no key at hand opens it; give its age key with --identity FILE")
	}
}

func TestDamageAnywhereIsNoticed(t *testing.T) {
	recipients, identities := newIdentity(t)
	for _, recipients := range [][]string{nil, recipients} {
		snapshot := etcdSnapshot(300)
		path, whole := written(t, recipients, snapshot)
		open := func(data []byte) (*Backup, error) { return Read(bytes.NewReader(data), path, identities) }
		for offset := range whole {
			if _, err := open(whole[:offset]); err == nil || !strings.HasPrefix(err.Error(), path) {
				t.Errorf("cut off at %d of %d: got %v", offset, len(whole), err)
			}
			flipped := bytes.Clone(whole)
			flipped[offset] ^= 0x04
			// A few bits, such as those of gzip's time stamp, mean nothing.
			if b, err := open(flipped); err == nil {
				wantWhole(t, b, snapshot)
			}
		}
	}
}

func TestOtherArchivesAreRefused(t *testing.T) {
	const damaged = " is damaged or is no Slipway backup: "
	for _, c := range []struct{ name, content, want string }{
		{contentsName, `{"format": 2, "keys": 7}`, " has format 2, but this Slipway reads up to 1; use a newer Slipway"},
		{contentsName, `{"format": 1}`, damaged + "it has no snapshot.db"},
		{"holiday.jpg", "", damaged + "it has no backup.json"},
	} {
		var data bytes.Buffer
		zipper := gzip.NewWriter(&data)
		archive := tar.NewWriter(zipper)
		path := filepath.Join(t.TempDir(), "backup")
		must(t, errors.Join(archive.WriteHeader(&tar.Header{Name: c.name, Size: int64(len(c.content))}), from([]byte(c.content))(archive), archive.Close(), zipper.Close()))
		must(t, os.WriteFile(path, data.Bytes(), 0o600))
		_, err := open(path, nil)
		problemtest.ExpectError(t, err, path+c.want)
	}
}

func TestFailedWriteLeavesThePreviousBackupWhole(t *testing.T) {
	const room = 1 << 20
	path, previous := written(t, nil, etcdSnapshot(100))
	disktest.LimitFileSize(t, room)
	for name, c := range map[string]struct {
		recipients []string
		snapshot   func(io.Writer) error
		want       string
	}{
		"etcd fails":               {nil, func(io.Writer) error { return errors.New("no leader") }, "no leader"},
		"a cut-off snapshot":       {nil, from(etcdSnapshot(100)[:99]), "the etcd snapshot is cut off or damaged"},
		"an empty snapshot":        {nil, from(nil), "the etcd snapshot is cut off or damaged"},
		"a bad recipient":          {[]string{"ssh-rsa AAAA"}, from(etcdSnapshot(100)), "not an age public key; those start with age1"},
		"no room for the snapshot": {nil, from(etcdSnapshot(room + 1)), "file too large"},
		"no room for the archive":  {nil, from(etcdSnapshot(room)), "file too large"},
	} {
		err := write(path, c.recipients, c.snapshot)
		now, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(filepath.Dir(path))
		if err == nil || !strings.HasSuffix(err.Error(), c.want) || !bytes.Equal(now, previous) || len(entries) != 1 {
			t.Errorf("%s: got %v and the files %v; want %s and the previous backup alone", name, err, entries, c.want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
