package backups

import (
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func TestAJobIsTriedUntilItIsDone(t *testing.T) {
	job, began := attempts(filepath.Join(t.TempDir(), "copy.json")), time.Now()
	denied := errors.New("access denied")
	for _, step := range []struct {
		name, file  string
		after       time.Duration
		answer      error
		tries       bool
		shown, done string
	}{
		{"refused", "monday", 0, denied, true, "access denied", ""},
		{"not again at once", "monday", time.Second, nil, false, "access denied", ""},
		{"again after a pause", "monday", firstPause, denied, true, "access denied", ""},
		{"which grows", "monday", 2 * firstPause, nil, false, "access denied", ""},
		{"done", "monday", 3 * firstPause, nil, true, "", "monday"},
		{"not twice", "monday", time.Hour, nil, false, "", "monday"},
		{"the next is refused", "tuesday", 24 * time.Hour, denied, true, "access denied", "monday"},
		{"a newer one does not wait", "tuesday noon", 24*time.Hour + time.Second, nil, true, "", "tuesday noon"},
	} {
		tried := false
		err := job.ensure(step.file, began.Add(step.after), func() error {
			tried = true
			return step.answer
		})
		if last := job.read(); tried != step.tries || last.Error != step.shown || last.Done != step.done || !errors.Is(err, step.answer) {
			t.Errorf("%s: tried: %t; noted: %+v; returned: %v", step.name, tried, last, err)
		}
	}
}
