package kube

import (
	"cmp"
	"context"
	"sync"
	"time"

	coordination "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/sys/retry"
)

// A holder gives up well before another may take its lease, so two never hold it, whatever their clocks say.
const (
	leaseDuration = 8 * time.Second
	renewDeadline = 5 * time.Second
	leasePause    = time.Second
)

// LeaseStore is the client of a namespace's Leases.
type LeaseStore interface {
	Get(ctx context.Context, name string, options meta.GetOptions) (*coordination.Lease, error)
	Create(ctx context.Context, lease *coordination.Lease, options meta.CreateOptions) (*coordination.Lease, error)
	Update(ctx context.Context, lease *coordination.Lease, options meta.UpdateOptions, subresource ...string) (*coordination.Lease, error)
}

// Candidate stands for election on one Lease. client-go's elector would link every API group into the agent.
type Candidate struct {
	Leases      LeaseStore
	Lease, Name string

	// version is the Lease's as it was last seen, and changed when that was new, by this machine's clock.
	version string
	changed time.Time
}

// Run calls lead whenever the candidate is elected, until ctx ends. lead must return when its context does.
func (c *Candidate) Run(ctx context.Context, lead func(context.Context)) {
	for ok := true; ok; ok = retry.Sleep(ctx, leasePause) {
		if asked := time.Now(); c.claim(ctx) {
			c.hold(ctx, asked, lead)
		}
	}
}

func (c *Candidate) hold(ctx context.Context, since time.Time, lead func(context.Context)) {
	term, resign := context.WithCancel(ctx)
	defer resign()
	deadline := time.AfterFunc(renewDeadline-time.Since(since), resign)
	defer deadline.Stop()
	var leading sync.WaitGroup
	leading.Go(func() { lead(term) })
	for retry.Sleep(term, leasePause) {
		if asked := time.Now(); c.claim(term) {
			deadline.Reset(renewDeadline - time.Since(asked))
		}
	}
	leading.Wait()
	c.release(context.WithoutCancel(ctx))
}

// claim takes or renews the Lease, and reports whether that worked.
func (c *Candidate) claim(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, renewDeadline/2)
	defer cancel()
	own := coordination.LeaseSpec{HolderIdentity: &c.Name, RenewTime: new(meta.NowMicro()), LeaseDurationSeconds: new(int32(leaseDuration.Seconds()))}
	lease, err := c.Leases.Get(ctx, c.Lease, meta.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = c.Leases.Create(ctx, &coordination.Lease{ObjectMeta: meta.ObjectMeta{Name: c.Lease}, Spec: own}, meta.CreateOptions{})
		return err == nil
	} else if err != nil {
		return false
	}
	if lease.ResourceVersion != c.version {
		c.version, c.changed = lease.ResourceVersion, time.Now()
	}
	if holder := holderOf(lease); holder != "" && holder != c.Name && time.Since(c.changed) < leaseDuration {
		return false
	}
	lease.Spec = own
	_, err = c.Leases.Update(ctx, lease, meta.UpdateOptions{})
	return err == nil
}

// release lets another candidate take the Lease at once. If that fails, the Lease runs out.
func (c *Candidate) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, leasePause)
	defer cancel()
	if lease, err := c.Leases.Get(ctx, c.Lease, meta.GetOptions{}); err == nil && holderOf(lease) == c.Name {
		lease.Spec.HolderIdentity = new("")
		_, _ = c.Leases.Update(ctx, lease, meta.UpdateOptions{})
	}
}

func holderOf(lease *coordination.Lease) string { return *cmp.Or(lease.Spec.HolderIdentity, new("")) }
