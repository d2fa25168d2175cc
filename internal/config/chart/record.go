package chart

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"

	"slipway/internal/node/revision"
)

// RecordFormat is the version of a stored Record.
const RecordFormat = 1

// mostRecordBytes is what a Secret can hold.
const mostRecordBytes = 1 << 20

// Record is a chart as it was last applied. It lies in the cluster, in a Secret, and stands
// in for the chart until its input changes: so random values stay, and hooks do not run again.
type Record struct {
	Format int `json:"format"`
	// Digest is that of the chart and all its values.
	Digest    string `json:"digest"`
	Namespace string `json:"namespace"`
	Rendered  string `json:"rendered"`
	Hidden    Hidden `json:"hidden"`
}

// Pack returns the Record as it is stored.
func (r Record) Pack() ([]byte, error) {
	r.Format = RecordFormat
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zipper).Encode(r), zipper.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > mostRecordBytes {
		return nil, fmt.Errorf("its objects are %d KiB compressed, above the limit of %d KiB; turn its CRDs off, and put them under manifests", packed.Len()>>10, mostRecordBytes>>10)
	}
	return packed.Bytes(), nil
}

// Unpack reads a stored Record; source names it in errors.
func Unpack(source string, packed []byte) (record Record, err error) {
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(unzipper).Decode(&record)
	}
	if err != nil {
		return record, fmt.Errorf("%s is damaged: %w; delete it, and the chart is installed anew", source, err)
	}
	return record, revision.CheckFormat(source, record.Format, RecordFormat)
}
