package agent

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"slipway/internal/backup"
	"slipway/internal/node/paths"
)

// backupCopy is the path of the record of the last try to copy a backup to S3.
type backupCopy string

const (
	lastBackupCopy backupCopy = paths.DataDir + "/backup-copy.json"
	// A backup may be large, so one that S3 refuses is not sent again at once.
	backupCopyPause = 5 * time.Minute
)

type backupCopyRecord struct {
	File    string    `json:"file"`
	TriedAt time.Time `json:"triedAt"`
	Error   string    `json:"error,omitempty"`
	// Stored is the file of the last try that went well, once a later one has failed.
	Stored string `json:"stored,omitempty"`
}

func (r backupCopyRecord) storedFile() string {
	if r.Error == "" {
		return r.File
	}
	return r.Stored
}

// lastStored returns when the last backup that reached S3 was made. Its name says, as the file may be gone.
func (r backupCopyRecord) lastStored() time.Time {
	stamp, _, _ := strings.Cut(filepath.Base(r.storedFile()), "-")
	made, _ := time.Parse(backup.TimeLayout, stamp)
	return made
}

// read takes a damaged record for none, which costs one more upload.
func (c backupCopy) read() (record backupCopyRecord) {
	_, _ = readJSON(string(c), &record)
	return record
}

// ensure calls upload unless the file has been copied, or has just failed to be.
func (c backupCopy) ensure(file string, now time.Time, upload func() error) error {
	last := c.read()
	if last.File == file && (last.Error == "" || now.Sub(last.TriedAt) < backupCopyPause) {
		return nil
	}
	record := backupCopyRecord{File: file, TriedAt: now}
	err := upload()
	if err != nil {
		record.Error, record.Stored = err.Error(), last.storedFile()
	}
	return errors.Join(err, writeJSON(string(c), record))
}
