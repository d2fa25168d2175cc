package kube

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	coordination "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// oneLease stores a Lease as the API does: a write must name the present version.
type oneLease struct {
	sync.Mutex
	stored  *coordination.Lease
	version int
}

// leaseLink is one candidate's way to it. A cut link loses requests, and gives no answer.
type leaseLink struct {
	*oneLease
	isCut atomic.Bool
}

func (l *leaseLink) reach(ctx context.Context) error {
	if l.isCut.Load() {
		<-ctx.Done()
	}
	return ctx.Err()
}

func (l *leaseLink) Get(ctx context.Context, name string, _ meta.GetOptions) (*coordination.Lease, error) {
	if err := l.reach(ctx); err != nil {
		return nil, err
	}
	l.Lock()
	defer l.Unlock()
	if l.stored == nil {
		return nil, apierrors.NewNotFound(coordination.Resource("leases"), name)
	}
	return l.stored.DeepCopy(), nil
}

func (l *leaseLink) Create(ctx context.Context, lease *coordination.Lease, _ meta.CreateOptions) (*coordination.Lease, error) {
	return l.Update(ctx, lease, meta.UpdateOptions{})
}

func (l *leaseLink) Update(ctx context.Context, lease *coordination.Lease, _ meta.UpdateOptions, _ ...string) (*coordination.Lease, error) {
	if err := l.reach(ctx); err != nil {
		return nil, err
	}
	l.Lock()
	defer l.Unlock()
	if l.stored != nil && l.stored.ResourceVersion != lease.ResourceVersion {
		return nil, errors.New("conflict")
	}
	l.version++
	l.stored = lease.DeepCopy()
	l.stored.ResourceVersion = strconv.Itoa(l.version)
	return l.stored.DeepCopy(), nil
}

func TestOneCandidateLeadsAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease, links, stops := &oneLease{}, map[string]*leaseLink{}, map[string]func(){}
		var leader atomic.Pointer[string]
		for _, name := range []string{"a", "b", "c"} {
			ctx, stop := context.WithCancel(t.Context())
			links[name], stops[name] = &leaseLink{oneLease: lease}, stop
			candidate := &Candidate{Leases: links[name], Lease: "endpoint", Name: name}
			go candidate.Run(ctx, func(term context.Context) {
				if !leader.CompareAndSwap(nil, &name) {
					t.Errorf("%s leads beside another", name)
				}
				<-term.Done()
				leader.Store(nil)
			})
		}
		after := func(pause time.Duration) string {
			time.Sleep(pause)
			synctest.Wait()
			if leader.Load() == nil {
				t.Fatalf("nobody leads after %s", pause)
			}
			return *leader.Load()
		}
		first := after(time.Second)
		if later := after(time.Minute); later != first {
			t.Errorf("%s took the lease of %s, which was well", later, first)
		}
		links[first].isCut.Store(true)
		second := after(leaseDuration + 2*leasePause)
		stops[second]()
		if third := after(2 * leasePause); first == second || third == first || third == second {
			t.Errorf("%s, %s and %s led in turn", first, second, third)
		}
		for _, stop := range stops {
			stop()
		}
		time.Sleep(leaseDuration)
	})
}
