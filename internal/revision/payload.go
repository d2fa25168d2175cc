package revision

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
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
	var r Revision
	if err := json.NewDecoder(unzipper).Decode(&r); err != nil {
		return nil, fmt.Errorf("damaged Revision: %w", err)
	}
	return &r, CheckFormat("the Revision", r.Format, Format)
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
