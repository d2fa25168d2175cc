package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"slipway/internal/agent/engine"
	"slipway/internal/retry"
	"slipway/internal/revision"
)

// scripted returns a probe that gives these answers in turn, and the last for
// ever: "down", "crashed", or the name of a healthy run.
func scripted(name, script string, tries *int) Probe {
	answers := strings.Fields(script)
	return Probe{Name: name, Timeout: 4500 * time.Millisecond, Try: func(context.Context, time.Time) (string, error) {
		answer := answers[min(*tries, len(answers)-1)]
		switch *tries++; answer {
		case "down":
			return "", errors.New(name + " is down")
		case "crashed":
			return "", retry.Final(errors.New(name + " crashed"))
		default:
			return answer, nil
		}
	}}
}

func judgeOf(probes ...Probe) Judge {
	return Judge{Probes: func(*revision.Revision, engine.Trial) []Probe { return probes }, Settle: 3 * time.Second, Interval: time.Second}
}

func TestVerdicts(t *testing.T) {
	api := []string{"api"}
	started := engine.Trial{Disturbed: api, Final: true}
	for name, c := range map[string]struct {
		trial        engine.Trial
		script, want string
		tries        int
	}{
		"comes up and settles":            {started, "down down 1", "[] <nil>", 4},
		"never comes up":                  {started, "down", "[] api is down", 5},
		"a crash ends the wait":           {started, "down crashed 1", "[] api crashed", 2},
		"crashes while it settles":        {started, "1 crashed", "[] api crashed", 2},
		"restarts while it settles":       {started, "1 2", "[] api restarted while it should have settled", 2},
		"only the final trial settles":    {engine.Trial{Disturbed: api}, "1 2", "[] <nil>", 1},
		"untouched needs no settling":     {engine.Trial{Final: true}, "1 2", "[] <nil>", 1},
		"untouched may come back":         {engine.Trial{Final: true}, "crashed 1", "[] <nil>", 2},
		"patience outlasts crashes":       {engine.Trial{Disturbed: api, Final: true, Patient: true}, "crashed 1 2", "[] <nil>", 3},
		"excused is not waited for":       {engine.Trial{Excused: api, Final: true}, "down", "[as before the change, api is down] <nil>", 1},
		"excused but restarted may mend":  {engine.Trial{Excused: api, Disturbed: api, Final: true}, "down 1", "[] <nil>", 3},
		"another's excuse does not count": {engine.Trial{Excused: []string{"etcd"}, Final: true}, "down", "[] api is down", 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			warnings, err := judgeOf(scripted("api", c.script, &tries)).Await(t.Context(), nil, c.trial)
			if got := fmt.Sprint(warnings, err); got != c.want || tries != c.tries {
				t.Errorf("%s: got %s after %d tries, want %s after %d", name, got, tries, c.want, c.tries)
			}
		})
	}
}

func TestFailingNamesWhatDoesNotPassNow(t *testing.T) {
	judge := judgeOf(scripted("a", "down 1", new(0)), scripted("b", "1", new(0)), scripted("c", "crashed", new(0)))
	if got := judge.Failing(t.Context(), nil); !slices.Equal(got, []string{"a", "c"}) {
		t.Errorf("got %q", got)
	}
}
