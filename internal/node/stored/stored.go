// Package stored reads and writes JSON that has a format version.
package stored

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// CheckFormat refuses what a later release wrote. what names it in errors.
func CheckFormat(what string, found, newest int) error {
	switch {
	case found > newest:
		return fmt.Errorf("%s has format %d, but this Slipway reads up to %d; use a newer Slipway", what, found, newest)
	case found < 1:
		return fmt.Errorf("%s has no format version; it is damaged, or Slipway did not write it", what)
	default:
		return nil
	}
}

// Decode checks the format first, as a later one may not fit the target at all.
func Decode(what string, data []byte, newest int, target any) error {
	var header struct{ Format int }
	if err := json.Unmarshal(data, &header); err != nil {
		return damaged(what, err)
	}
	if err := CheckFormat(what, header.Format, newest); err != nil {
		return err
	}
	if err := json.Unmarshal(data, target); err != nil {
		return damaged(what, err)
	}
	return nil
}

// Pack returns a value as compressed JSON.
func Pack(value any) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(zipper).Encode(value), zipper.Close())
	return packed.Bytes(), err
}

// Unpack is Decode for what Pack wrote. It reads all first, as gzip's checksum is at the very end.
func Unpack(what string, packed []byte, newest int, target any) error {
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return damaged(what, err)
	}
	data, err := io.ReadAll(unzipper)
	if err != nil {
		return damaged(what, err)
	}
	return Decode(what, data, newest, target)
}

// ErrDamaged tells data that cannot be read from data of another release.
var ErrDamaged = errors.New("is damaged")

func damaged(what string, cause error) error { return fmt.Errorf("%s %w: %w", what, ErrDamaged, cause) }
