package revision

import "slipway/internal/node/stored"

// MaxPayloadBytes leaves room below the 1 MiB limit of a Secret.
const MaxPayloadBytes = 1000 << 10

// Pack compresses a Revision for its Secret.
func (r *Revision) Pack() ([]byte, error) { return stored.Pack(r) }

// Unpack reads what Pack wrote.
func Unpack(packed []byte) (*Revision, error) {
	var r Revision
	if err := stored.Unpack("the Revision", packed, Format, &r); err != nil {
		return nil, err
	}
	return &r, nil
}
