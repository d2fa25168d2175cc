package bootstore

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"slipway/internal/aws/awsname"
	"slipway/internal/aws/bucket"
	"slipway/internal/aws/bucket/buckettest"
	"slipway/internal/node/protocol"
)

// holding returns a boot store at the top of a bucket that has the objects.
func holding(t *testing.T, keys ...string) (Store, *buckettest.S3) {
	t.Helper()
	s3 := buckettest.Start(t)
	s3.Made = true
	for _, key := range keys {
		s3.Put(key, "content")
	}
	folder, _, err := bucket.Find(t.Context(), awsname.Folder{Region: "eu-west-1", Bucket: "acme"})
	if err != nil {
		t.Fatal(err)
	}
	return Store{folder}, s3
}

func wantLeft(t *testing.T, s3 *buckettest.S3, err error, want ...string) {
	t.Helper()
	if got := s3.Keys(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOnlyScheduledBackupsAreCountedAndPruned(t *testing.T) {
	const first, second, third = "20300101T000000Z-prod.slipway-backup", "20300102T000000Z-prod.slipway-backup", "20300103T000000Z-prod.slipway-backup"
	d, s3 := holding(t, "backups/1-notes.txt", "backups/"+first, "backups/"+second, "backups/README", "backups/mine.slipway-backup")
	file := filepath.Join(t.TempDir(), third)
	if err := os.WriteFile(file, []byte("content"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantLeft(t, s3, d.KeepBackup(t.Context(), file, 2), "backups/1-notes.txt", "backups/"+second, "backups/"+third, "backups/README", "backups/mine.slipway-backup")
}

func TestTidyKeepsWhatTheBootRecordsLeadTo(t *testing.T) {
	d, s3 := holding(t, "boot/a.json", "boot/gone.json", "pools/a/new", "pools/a/old", "pools/gone/new", "state.json", "store/new", "store/old")
	err := d.Tidy(t.Context(), []protocol.Boot{{Pool: "a", Revision: "new", Files: []protocol.StoreFile{{SHA256: "new"}}}})
	wantLeft(t, s3, err, "boot/a.json", "pools/a/new", "state.json", "store/new")
}

func TestAHostThatAnnouncesItselfMeanwhileIsNotForgotten(t *testing.T) {
	d, s3 := holding(t, "hosts/AROA:i-gone", "hosts/AROA:i-live")
	err := d.ForgetHosts(t.Context(), func() ([]string, error) {
		s3.Put("hosts/AROA:i-new", "content")
		return []string{"i-live"}, nil
	})
	wantLeft(t, s3, err, "hosts/AROA:i-live", "hosts/AROA:i-new")
}
