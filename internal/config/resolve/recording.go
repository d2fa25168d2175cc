package resolve

import (
	"encoding/json"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/stored"
)

// RecordingFormat is the version of a stored Recording.
const RecordingFormat = 1

// Recording is all that one run read, so that a rollback needs none of its files. Of a secret it holds a keyed digest.
type Recording struct {
	Format int `json:"format"`
	// Dir is the working directory, at which the Documents' file names start. Only 0.2 stored it.
	Dir       string         `json:"dir,omitempty"`
	Documents spec.Documents `json:"documents"`
	// Values, Secrets and UnitDirs go by the place that names each.
	Values   map[string][]byte     `json:"values"`
	Secrets  map[string]string     `json:"secrets"`
	UnitDirs map[string][]UnitFile `json:"unitDirs"`
	// Objects and Charts go by the add-on's name. Only a local chart is here.
	Objects map[string][]RecordedObject `json:"objects"`
	Charts  map[string]RecordedChart    `json:"charts"`
}

// RecordedObject is one of an add-on. A Secret has a digest in the place of each value.
type RecordedObject struct {
	At     problem.Position `json:"at"`
	Object json.RawMessage  `json:"object"`
}

// RecordedChart is a chart as helm packages it, and the digest of the files that it was made from.
type RecordedChart struct {
	Digest  string `json:"digest"`
	Archive []byte `json:"archive"`
}

// Pack returns the Recording as it is stored, with nothing of this machine.
func (r *Recording) Pack() ([]byte, error) {
	portable := *r
	portable.Dir = ""
	return stored.Pack(&portable)
}

// UnpackRecording reads a stored one; source names it in errors.
func UnpackRecording(source string, packed []byte) (*Recording, error) {
	var recording Recording
	if err := stored.Unpack(source, packed, RecordingFormat, &recording); err != nil {
		return nil, err
	}
	return &recording, nil
}
