package agent

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"slipway/internal/backup"
)

func TestABackupIsCopiedUntilS3TakesIt(t *testing.T) {
	copies, began := backupCopy(filepath.Join(t.TempDir(), "copy.json")), time.Now()
	denied := errors.New("access denied")
	for _, step := range []struct {
		name, file string
		after      time.Duration
		answer     error
		uploads    bool
		shown      string
	}{
		{"refused", "monday", 0, denied, true, "access denied"},
		{"not again at once", "monday", time.Minute, nil, false, "access denied"},
		{"again after a pause", "monday", backupCopyPause, nil, true, ""},
		{"not twice", "monday", time.Hour, nil, false, ""},
		{"the next is refused", "tuesday", 24 * time.Hour, denied, true, "access denied"},
		{"a newer one does not wait", "tuesday noon", 24*time.Hour + time.Minute, nil, true, ""},
	} {
		uploaded := false
		err := copies.ensure(step.file, began.Add(step.after), func() error {
			uploaded = true
			return step.answer
		})
		if shown := copies.read().Error; uploaded != step.uploads || shown != step.shown || !errors.Is(err, step.answer) {
			t.Errorf("%s: uploaded: %t; shown: %q; returned: %v", step.name, uploaded, shown, err)
		}
	}
}

func TestOnlyABackupThatReachedS3CountsAsStored(t *testing.T) {
	copies, monday := backupCopy(filepath.Join(t.TempDir(), "copy.json")), time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC)
	denied := errors.New("access denied")
	for day, c := range []struct {
		answer error
		want   time.Time
	}{{denied, time.Time{}}, {nil, monday.AddDate(0, 0, 1)}, {denied, monday.AddDate(0, 0, 1)}, {denied, monday.AddDate(0, 0, 1)}, {nil, monday.AddDate(0, 0, 4)}} {
		made := backup.Contents{Cluster: "my-prod", Created: monday.AddDate(0, 0, day)}
		_ = copies.ensure("/var/my-backups/"+made.FileName(), made.Created, func() error { return c.answer })
		if got := copies.read().lastStored(); !got.Equal(c.want) {
			t.Errorf("on day %d: got %s, want %s", day, got, c.want)
		}
	}
}
