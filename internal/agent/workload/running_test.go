package workload

import (
	"testing"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhichPodsMustStayWell(t *testing.T) {
	crashed := func(ran, ago time.Duration) func(*core.Pod) {
		end := time.Now().Add(-ago)
		last := &core.ContainerStateTerminated{StartedAt: meta.NewTime(end.Add(-ran)), FinishedAt: meta.NewTime(end)}
		return func(p *core.Pod) {
			p.Status.ContainerStatuses = []core.ContainerStatus{{LastTerminationState: core.ContainerState{Terminated: last}}}
		}
	}
	for name, c := range map[string]struct {
		change func(*core.Pod)
		want   bool
	}{
		"a server":                    {func(*core.Pod) {}, true},
		"one that crashed long ago":   {crashed(time.Second, time.Hour), true},
		"one that a reboot restarted": {crashed(time.Hour, time.Second), true},
		"a crash loop that is up now": {crashed(time.Second, 10*time.Second), false},
		"a Job's":                     {func(p *core.Pod) { p.Spec.RestartPolicy = core.RestartPolicyNever }, false},
		"one that is being deleted":   {func(p *core.Pod) { p.DeletionTimestamp = new(meta.Now()) }, false},
		"one that is not ready":       {func(p *core.Pod) { p.Status.Conditions = nil }, false},
	} {
		pod := core.Pod{Spec: core.PodSpec{RestartPolicy: core.RestartPolicyAlways},
			Status: core.PodStatus{Conditions: []core.PodCondition{{Type: core.PodReady, Status: core.ConditionTrue}}}}
		c.change(&pod)
		if got := isSteady(pod); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAPodsOwnEndIsNoEviction(t *testing.T) {
	for reason, want := range map[string]bool{"Evicted": true, "OutOfpods": true, "UnexpectedAdmissionError": true, "": false, "DeadlineExceeded": false} {
		if got := isTurnedOut(core.Pod{Status: core.PodStatus{Phase: core.PodFailed, Reason: reason}}); got != want {
			t.Errorf("%q: got %v", reason, got)
		}
	}
}
