package kube

import "testing"

func TestADrainNamesThePodThatHoldsItUp(t *testing.T) {
	const leaving, held = "pod a/b is stopping", "pod a/c is held by a PodDisruptionBudget (web)"
	for want, left := range map[string][]string{
		leaving:                        {leaving},
		leaving + ", and 1 more to go": {leaving, leaving},
		held + ", and 2 more to go":    {leaving, held, leaving},
	} {
		if got := summarize(left); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
