package backup

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func nameAt(day int) string {
	return Contents{Cluster: "prod", Created: time.Date(2030, 1, day, 0, 0, 0, 0, time.UTC)}.FileName()
}

func tenBytes(path string) error { return os.WriteFile(path, make([]byte, 10), 0o600) }

func TestOnlyAGoodBackupPushesAnotherOut(t *testing.T) {
	dir := Dir{t.TempDir(), "prod"}
	others := []string{"mine" + Suffix, strings.Replace(nameAt(1), "prod", "pre-prod", 1)}
	for _, name := range others {
		must(t, tenBytes(filepath.Join(dir.Path, name)))
	}
	expect := func(when string, days ...int) {
		t.Helper()
		if !slices.EqualFunc(dir.Names(), days, func(name string, day int) bool { return name == nameAt(day) }) {
			t.Errorf("%s: got %v, want the days %v", when, dir.Names(), days)
		}
	}
	for day := 2; day <= 5; day++ {
		must(t, dir.Add(nameAt(day), 10, 3, tenBytes))
	}
	expect("after four", 3, 4, 5)
	if err := dir.Add(nameAt(6), 10, 3, func(string) error { return errors.New("damaged") }); err == nil {
		t.Error("a bad one was taken")
	}
	if err := dir.Add(nameAt(6), math.MaxInt64/4, 3, tenBytes); err == nil || !strings.Contains(err.Error(), "free, and needs") {
		t.Errorf("one that would fill the disk: %v", err)
	}
	expect("after two that failed", 3, 4, 5)
	must(t, dir.Add(nameAt(1), 10, 3, tenBytes))
	expect("after the clock went back", 1, 4, 5)
	must(t, dir.prune(nameAt(5), 3, 5))
	expect("on a small disk", 4, 5)
	for _, name := range others {
		if _, err := os.Stat(filepath.Join(dir.Path, name)); err != nil {
			t.Error(err)
		}
	}
}
