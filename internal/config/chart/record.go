package chart

import (
	"errors"
	"fmt"

	"slipway/internal/node/stored"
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
	packed, err := stored.Pack(r)
	if len(packed) > mostRecordBytes {
		return nil, fmt.Errorf("its objects are %d KiB compressed, above the limit of %d KiB; turn its CRDs off, and put them under manifests",
			len(packed)>>10, mostRecordBytes>>10)
	}
	return packed, err
}

// Unpack reads a stored Record; source names it in errors.
func Unpack(source string, packed []byte) (record Record, err error) {
	err = stored.Unpack(source, packed, RecordFormat, &record)
	if errors.Is(err, stored.ErrDamaged) {
		err = fmt.Errorf("%w; delete it, and the chart is installed anew", err)
	}
	return record, err
}
