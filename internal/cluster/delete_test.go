package cluster

import (
	"testing"

	"slipway/internal/provider"
)

func TestDeleteAsksAboutWhatServicesMade(t *testing.T) {
	const question = "Delete the cluster dev, with all its data?"
	for _, c := range []struct {
		sweep provider.Sweep
		want  string
	}{
		{provider.Sweep{}, question},
		{provider.Sweep{Deleted: []string{"load balancer a", "target group b"}},
			"Kubernetes made these for Services, and they are deleted too:\n  load balancer a\n  target group b\n" + question},
		{provider.Sweep{Spared: "these stay: load balancer a"}, "Note: these stay: load balancer a.\n" + question},
	} {
		if got := deleteQuestion("dev", c.sweep); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
