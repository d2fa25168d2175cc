package revision

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// MaxPayloadBytes leaves room below the 1 MiB limit of a Secret.
const MaxPayloadBytes = 1000 << 10

// Pack compresses a Revision for its Secret.
func (r *Revision) Pack() ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zipper).Encode(r), zipper.Close())
	return packed.Bytes(), err
}

// Unpack reads what Pack wrote.
func Unpack(packed []byte) (*Revision, error) {
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("damaged Revision: %w", err)
	}
	// gzip's checksum is at the very end, and a later format may not fit at all.
	var header struct{ Format int }
	data, err := io.ReadAll(unzipper)
	if err = cmp.Or(err, json.Unmarshal(data, &header)); err != nil {
		return nil, fmt.Errorf("damaged Revision: %w", err)
	}
	if err := CheckFormat("the Revision", header.Format, Format); err != nil {
		return nil, err
	}
	var r Revision
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("damaged Revision: %w", err)
	}
	return &r, nil
}

// CheckFormat refuses stored data that a later release wrote.
func CheckFormat(what string, found, known int) error {
	switch {
	case found > known:
		return fmt.Errorf("%s has format %d, but this Slipway reads up to %d; use a newer Slipway", what, found, known)
	case found < 1:
		return fmt.Errorf("%s has no format version; it is damaged, or Slipway did not write it", what)
	default:
		return nil
	}
}
