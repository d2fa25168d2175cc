package host

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	coordination "k8s.io/api/coordination/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/kube"
)

// heldLease has a new version every two seconds while its holder lives.
type heldLease struct {
	kube.LeaseStore
	holder string
	lives  bool
}

func (h *heldLease) version() string {
	if !h.lives {
		return "last"
	}
	return time.Now().Truncate(2 * time.Second).String()
}

func (h *heldLease) Get(context.Context, string, meta.GetOptions) (*coordination.Lease, error) {
	return &coordination.Lease{ObjectMeta: meta.ObjectMeta{ResourceVersion: h.version()}, Spec: coordination.LeaseSpec{HolderIdentity: new(h.holder)}}, nil
}

func (h *heldLease) Update(_ context.Context, lease *coordination.Lease, _ meta.UpdateOptions, _ ...string) (*coordination.Lease, error) {
	if lease.ResourceVersion != h.version() {
		return nil, errors.New("conflict")
	}
	h.holder = *lease.Spec.HolderIdentity
	return lease, nil
}

func TestOnlyTheLeaseOfThisNodesStoppedLeaderIsReleased(t *testing.T) {
	for name, c := range map[string]struct {
		lease heldLease
		want  string
	}{
		"its own":                     {heldLease{holder: "a_1"}, ""},
		"another member's":            {heldLease{holder: "ab_1"}, "ab_1"},
		"a member's of the same name": {heldLease{holder: "a_2", lives: true}, "a_2"},
	} {
		synctest.Test(t, func(t *testing.T) {
			releaseLease(t.Context(), &c.lease, "kube-scheduler", "a")
			if c.lease.holder != c.want {
				t.Errorf("%s: the holder is %q, want %q", name, c.lease.holder, c.want)
			}
		})
	}
}
