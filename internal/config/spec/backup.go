package spec

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/node/revision"
)

// Backup is a schedule of backups.
type Backup struct {
	At          problem.Place `json:"-"`
	Every       *Interval     `json:"every,omitempty" doc:"The time between backups: 30s or more, or 0s for none. Default: 1h, and on local none."`
	Keep        *int          `json:"keep,omitempty" doc:"How many each control-plane node keeps. Default: 24."`
	Recipients  []string      `json:"recipients,omitempty" doc:"More age public keys to which every backup is encrypted, those of backup --out too."`
	To          string        `json:"to,omitempty" doc:"s3://BUCKET/PATH. Each scheduled backup is copied there. The bucket must exist."`
	Region      string        `json:"region,omitempty" doc:"That bucket's. Default: the provider's, else us-east-1."`
	Endpoint    string        `json:"endpoint,omitempty" doc:"The URL of a store other than AWS's."`
	Credentials *Source       `json:"credentials,omitempty" doc:"A secret source that holds ACCESS_KEY_ID:SECRET_ACCESS_KEY. Default: the instance's role on aws, else root's AWS settings on the node."`
	// Login is filled in when the input is resolved.
	Login Value `json:"-"`
}

// Interval is a Duration that may be zero.
type Interval time.Duration

// ParseScalar reads one such as 1h or 0s.
func (i *Interval) ParseScalar(text string, _ bool) error {
	value, err := time.ParseDuration(text)
	if err != nil || value < 0 {
		return fmt.Errorf("%q is not a duration; write one like 30m or 1h, or 0s for never", text)
	}
	*i = Interval(value)
	return nil
}

// BackupSchedule returns what the control plane's nodes go by. Its Every is zero if they make no backups.
func (s *ClusterSpec) BackupSchedule() revision.Backup {
	const defaultEvery, defaultKeep = Interval(time.Hour), 24
	given := cmp.Or(s.Backup, &Backup{})
	every := *cmp.Or(given.Every, new(defaultEvery))
	if every == 0 || s.Provider.EKS != nil || (given.Every == nil && given.To == "" && s.Provider.Local != nil) {
		return revision.Backup{}
	}
	schedule := revision.Backup{Every: time.Duration(every), Keep: *cmp.Or(given.Keep, new(defaultKeep)), Recipients: s.BackupRecipients()}
	if given.To != "" {
		schedule.To = revision.Bucket{Address: given.To, Endpoint: given.Endpoint,
			Region: cmp.Or(given.Region, cmp.Or(s.Provider.AWS, &AWS{}).Region, "us-east-1")}
	}
	return schedule
}

func (s *ClusterSpec) checkBackup(problems *problem.List) {
	b, every := s.Backup, s.BackupSchedule().Every
	if every != 0 && every < 30*time.Second {
		problems.Errorf(b.At.Field("every"), "would keep etcd busy; use 30s or more")
	}
	if b.Keep != nil && (*b.Keep < 1 || every == 0) {
		problems.Errorf(b.At.Field("keep"), "must be 1 or more, and needs every")
	}
	checkRecipients(b.Recipients, b.At.Field("recipients"), problems)
	b.checkBucket(problems)
}

func (b *Backup) checkBucket(problems *problem.List) {
	if b.To == "" {
		for field, isSet := range map[string]bool{"region": b.Region != "", "endpoint": b.Endpoint != "", "credentials": b.Credentials != nil} {
			if isSet {
				problems.Errorf(b.At.Field(field), "has no effect without to")
			}
		}
		return
	}
	if _, err := awsname.ParseFolder(b.To, ""); !awsname.IsAddress(b.To) {
		problems.Errorf(b.At.Field("to"), "is not in S3; write it like s3://acme-backups/prod")
	} else if err != nil {
		problems.Errorf(b.At.Field("to"), "%v", err)
	} else if b.Every != nil && *b.Every == 0 {
		problems.Errorf(b.At.Field("to"), "has no effect while every is 0s")
	}
	if strings.Contains(b.Endpoint, "@") {
		problems.Unreadablef(b.At.Field("endpoint"), "holds a login, which would show in plans; put it under credentials")
	} else if b.Endpoint != "" {
		checkURL(b.Endpoint, b.At.Field("endpoint"), problems)
	}
	if source := b.Credentials; source != nil {
		source.check(problems)
		if !source.IsSecret() || source.AWSSecret != nil || source.AWSParameter != nil {
			problems.Errorf(source.At, "must be secret, and the CLI needs it too; use secretFile, env or secret")
		}
	}
}
