package spec

import (
	"time"

	"slipway/internal/config/problem"
)

// Backup is a schedule of backups.
type Backup struct {
	At         problem.Place `json:"-"`
	Every      Duration      `json:"every,omitempty" doc:"The time between backups; at least 30s. Left out: none are scheduled."`
	Keep       *int          `json:"keep,omitempty" doc:"How many each node keeps. Default: 24."`
	Recipients []string      `json:"recipients,omitempty" doc:"age public keys to which every backup is encrypted, those of slipway backup too."`
}

func (b *Backup) check(problems *problem.List) {
	if b.Every.Or(time.Hour) < 30*time.Second {
		problems.Errorf(b.At.Field("every"), "would keep etcd busy; use 30s or more")
	}
	if b.Keep != nil && (*b.Keep < 1 || b.Every == 0) {
		problems.Errorf(b.At.Field("keep"), "must be 1 or more, and needs every")
	}
	checkRecipients(b.Recipients, b.At.Field("recipients"), problems)
}
