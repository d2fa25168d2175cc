package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// timeline is a log whose lines carry the time, as the nodes' journals do.
type timeline struct{ file *os.File }

func newTimeline(path string) (*timeline, error) {
	file, err := os.Create(path)
	return &timeline{file}, err
}

func (t *timeline) Write(text []byte) (int, error) {
	for line := range strings.Lines(string(text)) {
		t.note("%s", strings.TrimSuffix(line, "\n"))
	}
	return len(text), nil
}

func (t *timeline) note(format string, args ...any) {
	fmt.Fprintln(t.file, time.Now().UTC().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

const journalScript = "journalctl --no-pager --utc --output=short-precise"
