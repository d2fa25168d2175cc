package resolve

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
)

// Recorder makes the Recording of one run. In a rollback it also supplies, from an earlier one, all that is no secret.
type Recorder struct {
	Recording
	replay    *Replay
	digestKey string
	// content is what was read, in order and without its places.
	content []any
	secrets []string
}

// Replay is what a rollback reads from.
type Replay struct {
	*Recording
	// Held returns the secret values that the cluster's nodes have now.
	Held func() [][]byte
}

// NewRecorder starts the Recording of an input. replay is nil but in a rollback.
func NewRecorder(input *spec.Input, digestKey string, replay *Replay) *Recorder {
	dir, _ := os.Getwd() // Without it, a rollback looks for secret files from its own directory alone.
	if replay != nil {
		dir = replay.Dir
	}
	return &Recorder{replay: replay, digestKey: digestKey, Recording: Recording{Format: RecordingFormat, Dir: dir, Documents: input.Documents,
		Values: map[string][]byte{}, Secrets: map[string]string{}, UnitDirs: map[string][]UnitFile{},
		Objects: map[string][]RecordedObject{}, Charts: map[string]RecordedChart{}}}
}

// ID is the same for two runs that read the same, wherever their files lay and whatever comments those had.
func (r *Recorder) ID() string {
	text, _ := r.Documents.YAML() // They were read as YAML.
	return revision.Hash([]any{text, r.content})
}

// Mask hides every secret value that was read.
func (r *Recorder) Mask() *strings.Replacer { return revision.MaskOf(r.secrets) }

func keyOf(at problem.Place) string { return at.String() + " " + at.Path() }

func (r *Recorder) digest(secret []byte) string {
	mac := hmac.New(sha256.New, []byte(r.digestKey))
	mac.Write(secret)
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// digestOf goes by its version for a value in AWS, which only the node reads.
func (r *Recorder) digestOf(value spec.Value) string {
	if value.Remote != nil {
		return r.digest([]byte(value.Remote.Version))
	}
	return r.digest(value.Data)
}

// Locate returns where a path of the recorded spec lies now: from the working directory if it is there, else from that run's.
func (r *Recording) Locate(path string) string {
	if _, err := os.Stat(path); err == nil || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.Dir, path)
}

// recorded returns what read does, or in a rollback what it did then.
func (r *resolver) recorded(at problem.Place, origin string, isSecret bool, read func(*resolver) spec.Value) (value spec.Value) {
	recorder, key := r.recorder, keyOf(at)
	switch {
	case isSecret && r.input.WithoutSecrets:
	case recorder.replay == nil:
		value = read(r)
	case isSecret:
		value = r.readAnew(at, origin, read)
	default:
		value.Data, value.Known = recorder.replay.Values[key]
		if !value.Known {
			r.problems.Errorf(at, "%s was not recorded", origin)
		}
	}
	value.Origin, value.Secret = origin, isSecret
	if isSecret {
		recorder.Secrets[key], recorder.secrets = recorder.digestOf(value), append(recorder.secrets, string(value.Data))
		recorder.content = append(recorder.content, recorder.Secrets[key])
	} else {
		recorder.Values[key], recorder.content = value.Data, append(recorder.content, string(value.Data))
	}
	return value
}

// readAnew is for a secret in a rollback. Its source may be out of reach, as long as the cluster has that very value.
func (r *resolver) readAnew(at problem.Place, origin string, read func(*resolver) spec.Value) spec.Value {
	then := r.recorder.replay.Secrets[keyOf(at)]
	trial := *r
	trial.problems = &problem.List{}
	value := read(&trial)
	if trial.problems.Err() == nil {
		if r.recorder.digestOf(value) != then {
			r.problems.Warnf(at, "%s has changed since then, and the rollback takes its present value", origin)
		}
		return value
	}
	held := r.recorder.replay.Held()
	if i := slices.IndexFunc(held, func(data []byte) bool { return r.recorder.digest(data) == then }); i >= 0 {
		r.problems.Warnf(at, "%s is out of reach, but the cluster has the value that it had then, and keeps it", origin)
		return spec.Value{Data: held[i], Known: true}
	}
	r.problems.Errorf(at, "%s is out of reach, and the nodes do not have the value that it had then", origin)
	return read(r) // For the cause.
}
