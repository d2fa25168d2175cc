package engine

import (
	"context"
	"time"

	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
)

// Judge says whether the node is healthy.
type Judge interface {
	// Survey tries every probe on the node as it is. Without quick, each has the time that it has after a change.
	Survey(ctx context.Context, r *revision.Revision, skip []string, quick bool) Survey
	// Await returns once the probes pass or one has clearly failed.
	Await(ctx context.Context, r *revision.Revision, trial Trial) (Verdict, error)
}

// Survey is how a node is.
type Survey struct {
	Results []protocol.Result
	Pods    []Pod
}

// Failing names the probes that failed, and those that could not be tried.
func (s Survey) Failing() (names []string) {
	for _, result := range s.Results {
		if result.Outcome != protocol.Passed {
			names = append(names, result.Check)
		}
	}
	return names
}

// Pod is one that the node had before a change.
type Pod struct {
	UID  string `json:"uid"`
	Name string `json:"name"`
	// Steady marks one that was ready and should stay so, and Leaving one that was being deleted.
	Steady  bool `json:"steady,omitempty"`
	Leaving bool `json:"leaving,omitempty"`
	// Reaches lists what it could connect to, if that was tried.
	Reaches []string `json:"reaches,omitempty"`
}

// Trial says what a node must prove.
type Trial struct {
	Since time.Time `json:"since"`
	// Disturbed lists the units and components that were started since then.
	Disturbed []string `json:"disturbed,omitempty"`
	// Excused lists the probes that failed before the change too, and Skip those that the user does not want.
	Excused []string `json:"excused,omitempty"`
	Skip    []string `json:"skip,omitempty"`
	Pods    []Pod    `json:"pods,omitempty"`
	// Final adds the user's units and checks, the checks of workloads, and a time to settle, which Soak lengthens.
	Final bool          `json:"-"`
	Soak  time.Duration `json:"-"`
	// Patient lets what crashes try again until the time is up.
	Patient bool `json:"-"`
	// First is for a new node, whose cluster may have no DNS or proxy yet.
	First bool `json:"-"`
	// Late is for another look at a node that passed at Since. It starts no pod.
	Late bool `json:"-"`
	// Waiting, if set, is told what a wait that lasts sees.
	Waiting func(message string) `json:"-"`
}

// Verdict is what there is to say of a trial that was passed.
type Verdict struct {
	Warnings []string `json:"warnings"`
	// Excused lists the probes that fail as they did before, and Untried those that could not be tried.
	Excused []string `json:"stillFailing,omitempty"`
	Untried []string `json:"untried,omitempty"`
}

// evictionDelay is how long kubelet takes to apply new thresholds and to report
// the result. It does each every ten seconds.
const evictionDelay = 20 * time.Second

// trial is what the journal's change must prove.
func (j *journal) trial() Trial {
	return Trial{Excused: j.Excused, Skip: j.Skip, Pods: j.Pods, Soak: j.Soak}
}
