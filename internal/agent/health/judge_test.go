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
	"slipway/internal/kube/smoke"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/sys/retry"
)

// scripted returns a probe that gives these answers in turn, and the last for
// ever: "down", "crashed", "full", or the name of a healthy run.
func scripted(name, script string, tries *int) Probe {
	answers := strings.Fields(script)
	return Probe{Name: name, Timeout: 4500 * time.Millisecond, Try: func(context.Context, time.Time) (string, error) {
		answer := answers[min(*tries, len(answers)-1)]
		*tries++
		switch answer {
		case "down":
			return "", errors.New(name + " is down")
		case "full":
			return "", smoke.Untried{Why: "the node is full"}
		case "crashed":
			return "", retry.Final(errors.New(name + " crashed"))
		default:
			return answer, nil
		}
	}}
}

func judgeOf(probes ...Probe) Judge {
	return Judge{Probes: func(*revision.Revision, engine.Trial) []Probe { return slices.Clone(probes) },
		Census: func(context.Context, *revision.Revision) ([]engine.Pod, error) { return nil, nil }, Settle: 3 * time.Second, Interval: time.Second}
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
		"a soak looks again and again":    {engine.Trial{Disturbed: api, Final: true, Soak: 9 * time.Second}, "1", "[] <nil>", 5},
		"crashes late in a soak":          {engine.Trial{Disturbed: api, Final: true, Soak: time.Minute}, "1 1 1 crashed", "[] api crashed", 4},
		"a soak needs no restart":         {engine.Trial{Final: true, Soak: 6 * time.Second}, "1 1 down", "[] api is down", 7},
		"a late look does not settle":     {engine.Trial{Disturbed: api, Final: true, Late: true}, "1 crashed", "[] <nil>", 1},
		"excused is not waited for":       {engine.Trial{Excused: api, Final: true}, "down", "[as before the change, api is down] <nil>", 1},
		"excused but restarted may mend":  {engine.Trial{Excused: api, Disturbed: api, Final: true}, "down 1", "[] <nil>", 3},
		"another's excuse does not count": {engine.Trial{Excused: []string{"etcd"}, Final: true}, "down", "[] api is down", 5},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			verdict, err := judgeOf(scripted("api", c.script, &tries)).Await(t.Context(), nil, c.trial)
			if got := fmt.Sprint(verdict.Warnings, err); got != c.want || tries != c.tries {
				t.Errorf("%s: got %s after %d tries, want %s after %d", name, got, tries, c.want, c.tries)
			}
		})
	}
}

func TestFailingNamesWhatDoesNotPassNow(t *testing.T) {
	judge := judgeOf(scripted("a", "down 1", new(0)), scripted("b", "1", new(0)), scripted("c", "crashed", new(0)))
	if got := judge.Survey(t.Context(), nil, nil, true).Failing(); !slices.Equal(got, []string{"a", "c"}) {
		t.Errorf("got %q", got)
	}
}

// podChecks is a judge of a new pod and of its DNS.
func podChecks(pod, dns string, closed *int) Judge {
	start, lookUp := scripted("new-pod", pod, new(0)), scripted("dns", dns, new(0))
	start.QuickTimeout, start.Close = 1500*time.Millisecond, func(context.Context) { *closed++ }
	lookUp.QuickTimeout, lookUp.Needs = 1500*time.Millisecond, start.Name
	return judgeOf(start, lookUp)
}

func TestVerdictsOnWorkloads(t *testing.T) {
	for name, c := range map[string]struct {
		trial          engine.Trial
		pod, dns, want string
		closed         int
	}{
		"both pass":                  {engine.Trial{}, "down 1", "down 1", "{[] [] []} <nil>", 1},
		"DNS is broken":              {engine.Trial{}, "1", "down", "{[] [] []} dns is down", 1},
		"a pod that cannot start":    {engine.Trial{}, "crashed 1", "1", "{[] [] []} new-pod crashed", 1},
		"after a boot it may retry":  {engine.Trial{Patient: true}, "crashed 1", "1", "{[] [] []} <nil>", 1},
		"a full node proves nothing": {engine.Trial{}, "full", "down", "{[check new-pod was not tried: the node is full] [] [new-pod]} <nil>", 1},
		"an excuse covers what needs it": {engine.Trial{Excused: []string{"new-pod"}}, "down", "down",
			"{[as before the change, new-pod is down] [new-pod] []} <nil>", 1},
		"what the change mends counts":  {engine.Trial{Excused: []string{"new-pod", "dns"}}, "down 1", "1", "{[] [] []} <nil>", 1},
		"a skipped check":               {engine.Trial{Skip: []string{"dns"}}, "1", "down", "{[] [] []} <nil>", 1},
		"skipping covers what needs it": {engine.Trial{Skip: []string{"new-pod"}}, "down", "down", "{[] [] []} <nil>", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			closed := 0
			verdict, err := podChecks(c.pod, c.dns, &closed).Await(t.Context(), nil, c.trial)
			if got := fmt.Sprint(verdict, err); got != c.want || closed != c.closed {
				t.Errorf("%s: got %s, closed %d times; want %s, %d", name, got, closed, c.want, c.closed)
			}
		})
	}
}

func TestSurveyOfWorkloads(t *testing.T) {
	for _, c := range []struct {
		pod, dns string
		quick    bool
		want     string
	}{
		{"down 1", "1", true, "[{new-pod passed } {dns passed }]"},
		{"down down 1", "1", true, "[{new-pod failed new-pod is down} {dns skipped it needs new-pod}]"},
		{"down down 1", "down", false, "[{new-pod passed } {dns failed dns is down}]"},
		{"full", "1", false, "[{new-pod skipped the node is full} {dns skipped it needs new-pod}]"},
	} {
		synctest.Test(t, func(t *testing.T) {
			closed := 0
			survey := podChecks(c.pod, c.dns, &closed).Survey(t.Context(), nil, []string{protocol.CheckRunningPods}, c.quick)
			if got := fmt.Sprint(survey.Results); got != c.want || closed != 1 {
				t.Errorf("%+v: got %s, closed %d times", c, got, closed)
			}
		})
	}
}

func TestAWaitThatLastsSaysWhatItSees(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said []string
		trial := engine.Trial{Waiting: func(message string) { said = append(said, message) }}
		_, err := judgeOf(scripted("quick", "down 1", new(0)), scripted("slow", "down", new(0))).Await(t.Context(), nil, trial)
		if err == nil || !slices.Equal(said, []string{"waiting, as slow is down"}) {
			t.Errorf("said %q, and ended with %v", said, err)
		}
	})
}

func TestACrashEndsTheWaitForWhatNeedsTheUnit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		judge := judgeOf(scripted("kubelet.service", "1 crashed", new(0)), scripted("node", "down", new(0)))
		_, err := judge.Await(t.Context(), nil, engine.Trial{Disturbed: []string{"kubelet.service"}})
		if fmt.Sprint(err) != "kubelet.service crashed" {
			t.Errorf("got %v", err)
		}
	})
}

func TestPatienceEndsForAUnitThatKeepsCrashing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kubelet, began := scripted("kubelet.service", "crashed", new(0)), time.Now()
		kubelet.Timeout = firstBootTimeout
		_, err := judgeOf(kubelet).Await(t.Context(), nil, engine.Trial{Patient: true})
		if took := time.Since(began); fmt.Sprint(err) != "kubelet.service crashed" || took != unitTimeout+time.Second {
			t.Errorf("got %v after %s", err, took)
		}
	})
}
