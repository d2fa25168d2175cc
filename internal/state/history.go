package state

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"time"

	"slipway/internal/effect"
	"slipway/internal/node/stored"
)

// HistoryFormat is the version of the stored History.
const HistoryFormat = 1

// History is the runs that have changed a cluster, the oldest first. It holds no secret.
type History struct {
	Format  int     `json:"format"`
	Entries []Entry `json:"entries"`
	// Holder is who had the lock during the last entry.
	Holder string `json:"holder,omitempty"`
}

// Result is what came of a run, or of one of its steps.
type Result string

// A run is stored as Interrupted until it ends, so that a kill leaves the truth.
const (
	Succeeded   Result = "succeeded"
	Failed      Result = "failed"
	Interrupted Result = "interrupted"
	Running     Result = "running"
	NotRun      Result = "not run"
)

// Entry is one run.
type Entry struct {
	Number  int       `json:"number"`
	Time    time.Time `json:"time"`
	Ended   time.Time `json:"ended,omitzero"`
	User    string    `json:"user"`
	Command string    `json:"command"`
	// Commit is that of the git checkout with the spec, and Dirty is set if its tracked files had changes.
	Commit  string `json:"commit,omitempty"`
	Dirty   bool   `json:"dirty,omitempty"`
	Slipway string `json:"slipway"`
	Result  Result `json:"result"`
	Summary string `json:"summary"`
	Error   string `json:"error,omitempty"`
	Steps   []Step `json:"steps"`
	// Input names the recording of what a run with a spec read.
	Input string `json:"input,omitempty"`
	// OneWay names what a rollback past this entry would not undo. It includes that of entries just before it that were dropped.
	OneWay []string `json:"oneWay,omitempty"`
}

// Step is one of a run's plan, without its diffs. It has no Result if the run was killed.
type Step struct {
	Subject string          `json:"subject"`
	Cost    string          `json:"cost"`
	Nodes   []string        `json:"nodes,omitempty"`
	Changes []effect.Effect `json:"changes,omitempty"`
	Result  Result          `json:"result,omitempty"`
}

// History reads the cluster's history. A cluster made by 0.1 has none yet.
func (s Store) History() (history History, err error) {
	data, err := s.read(historyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return History{Entries: []Entry{}}, nil
	} else if err != nil {
		return history, err
	}
	if err := stored.Decode(s.child(historyFile).String(), data, HistoryFormat, &history); err != nil {
		return history, fmt.Errorf("%w; to begin a new history, move it away", err)
	}
	return history, nil
}

// SaveHistory replaces it. The caller holds the lock.
func (s Store) SaveHistory(history History) error {
	history.Format = HistoryFormat
	return s.writeJSON(historyFile, history)
}

const inputSuffix = ".json.gz"

var isInputFile = regexp.MustCompile(`^[0-9a-f]{16}\.json\.gz$`).MatchString

// Input reads a recording.
func (s Store) Input(id string) ([]byte, error) { return s.read(path.Join(inputDir, id+inputSuffix)) }

// SaveInput stores a recording. The caller holds the lock.
func (s Store) SaveInput(id string, data []byte) error {
	return s.write(path.Join(inputDir, id+inputSuffix), data)
}

// PruneInputs removes all other recordings.
func (s Store) PruneInputs(keep []string) error {
	return s.purge(inputDir, func(name string) bool {
		return isInputFile(name) && !slices.ContainsFunc(keep, func(id string) bool { return id+inputSuffix == name })
	})
}
