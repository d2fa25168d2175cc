package backup

import (
	"context"
	"io"
	"regexp"
	"strings"
	"time"
)

// Suffix ends the name of each backup that Slipway names itself.
const Suffix = ".slipway-backup"

const (
	timeLayout = "20060102T150405Z"
	// discardedMark is in the name of a backup that holds what a restore threw away.
	discardedMark = ".before-restore"
)

// FileName returns a name that sorts by time.
func (c Contents) FileName() string {
	return c.Created.UTC().Format(timeLayout) + "-" + c.Cluster + Suffix
}

// DiscardedName is FileName for what a restore is about to throw away.
func (c Contents) DiscardedName() string {
	return strings.TrimSuffix(c.FileName(), Suffix) + discardedMark + Suffix
}

// IsDiscarded reports whether a name is from DiscardedName.
func IsDiscarded(name string) bool { return strings.HasSuffix(name, discardedMark+Suffix) }

var fileNamePattern = regexp.MustCompile(`^\d{8}T\d{6}Z-([^/]+?)(?:` + regexp.QuoteMeta(discardedMark) + `)?` + regexp.QuoteMeta(Suffix) + `$`)

// ClusterOf returns the cluster in a name that Slipway gave; "" for a user's own file, which is never pruned.
func ClusterOf(name string) string {
	if match := fileNamePattern.FindStringSubmatch(name); match != nil {
		return match[1]
	}
	return ""
}

// TimeOf returns the time in a name that Slipway gave.
func TimeOf(name string) time.Time {
	stamp, _, _ := strings.Cut(name, "-")
	made, _ := time.Parse(timeLayout, stamp)
	return made
}

// Copy is one file of a backup.
type Copy struct {
	Name string
	Size int64
	// Place is the folder that has it, with its machine if that is another.
	Place string
	Open  func(context.Context) (io.ReadCloser, error)
}
