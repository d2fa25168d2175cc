package protocol

import (
	"time"

	"slipway/internal/node/revision"
)

const (
	// SummaryAnnotation on a worker's Node holds a Summary.
	SummaryAnnotation = "slipway/summary"
	// SummaryInterval is how often an agent writes a Summary that has not changed, as a sign of life.
	SummaryInterval = 5 * time.Minute
)

// Summary stands for a worker's last Observation. Workers with the same Digest are alike,
// so one of them can answer for all.
type Summary struct {
	Digest string    `json:"digest"`
	Time   time.Time `json:"time"`
}

// Common returns the Observation without what differs between healthy workers of one pool.
// A field that is not named here counts in the digest, so it cannot be taken from another node by mistake.
func (o Observation) Common() Observation {
	o.Identity = Identity{Cluster: o.Identity.Cluster, ClusterUID: o.Identity.ClusterUID, Pool: o.Identity.Pool}
	o.Report, o.Acknowledged, o.BootID = Report{}, 0, ""
	o.KubeletExpiry, o.Expiry, o.ReportKey = time.Time{}, time.Time{}, nil
	return o
}

// Summarize returns the Summary of an Observation that was made at that time.
func (o Observation) Summarize(now time.Time) Summary {
	return Summary{Digest: revision.Hash(o.Common()), Time: now.UTC().Truncate(time.Second)}
}

// Supersedes reports whether a Summary is worth writing over an earlier one.
func (s Summary) Supersedes(earlier Summary) bool {
	return s.Digest != earlier.Digest || s.Time.Sub(earlier.Time).Abs() >= SummaryInterval
}

// IsCurrent reports whether the agent has kept the Summary up.
func (s Summary) IsCurrent(now time.Time) bool {
	return now.Sub(s.Time).Abs() < SummaryInterval+time.Minute
}
