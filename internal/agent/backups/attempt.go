package backups

import (
	"errors"
	"time"

	"slipway/internal/agent/records"
)

// attempts is the path of the record of one job that is done once for each backup, such as a copy.
type attempts string

// A backup may be large, so a job that fails is not tried again at once. The first pause is short, as a new cluster may not be up yet.
const firstPause, longestPause = 15 * time.Second, 5 * time.Minute

type attempt struct {
	For     string        `json:"for"`
	TriedAt time.Time     `json:"triedAt"`
	Error   string        `json:"error,omitempty"`
	Pause   time.Duration `json:"pause,omitempty"`
	// Done is what the last try that went well was for.
	Done string `json:"done,omitempty"`
}

// read takes a damaged record for none, which costs one more try.
func (a attempts) read() attempt { return records.File[attempt](a).Value() }

// ensure calls work unless it has been done for that subject, or has just failed to be.
func (a attempts) ensure(subject string, now time.Time, work func() error) error {
	last := a.read()
	if last.Done == subject || (last.For == subject && now.Sub(last.TriedAt).Abs() < last.Pause) {
		return nil
	}
	next := attempt{For: subject, TriedAt: now, Done: subject}
	err := work()
	if err != nil {
		next.Error, next.Done, next.Pause = err.Error(), last.Done, min(max(2*last.Pause, firstPause), longestPause)
	}
	return errors.Join(err, records.File[attempt](a).Write(next))
}
