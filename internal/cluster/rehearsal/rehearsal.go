package rehearsal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"slipway/internal/cluster"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/plan"
	"slipway/internal/provider"
	"slipway/internal/state"
	"slipway/internal/sys/retry"
)

// Rehearsal is one trial of a spec, or of the change to it from an old one.
type Rehearsal struct {
	// Name is that of the stand-in cluster, and Subject that of the real one.
	Name, Subject string
	Notes         *Notes
	// next is the spec under trial; old is nil if there is no change to try.
	old, next *standIn
	reporter  client.Reporter
	store     state.Store
	provider  provider.Opener
	cluster   *cluster.Cluster
}

// Prepare checks the specs and rewrites them in place. It makes no machine and
// no state. old may be nil.
func Prepare(ctx context.Context, next Spec, old *Spec, reporter client.Reporter) (r *Rehearsal, err error) {
	r = &Rehearsal{Name: "rehearsal-" + strings.ToLower(rand.Text()[:6]), Subject: next.Cluster.Metadata.Name, reporter: reporter}
	defer reporter.Done(r.Name, "")
	if old != nil {
		// The running cluster would have had them.
		objects := maps.Clone(next.Objects)
		maps.Copy(objects, old.Objects)
		old.Objects = objects
		r.old, err = newStandIn(ctx, *old)
	}
	var nextErr error
	if r.next, nextErr = newStandIn(ctx, next); err != nil || nextErr != nil {
		return nil, errors.Join(err, nextErr)
	}
	if err := r.checkChange(); err != nil {
		return nil, err
	}
	for _, s := range r.standIns() {
		images, err := s.newShelf(func(message string) { reporter.Progress(r.Name, message) })
		if err != nil {
			return nil, err
		}
		s.rewrite(ctx, r.Name, images)
	}
	r.Notes = r.next.notes
	if old != nil {
		r.Notes.addOld(r.old.notes)
		r.next.Cluster.Spec.Provider.Local.Subnet = r.old.Cluster.Spec.Provider.Local.Subnet
	}
	return r, ctx.Err()
}

// standIns lists them in the order in which they are applied.
func (r *Rehearsal) standIns() []*standIn {
	return slices.DeleteFunc([]*standIn{r.old, r.next}, func(s *standIn) bool { return s == nil })
}

// checkChange finds the refusals that the stand-ins, being more alike, would hide.
func (r *Rehearsal) checkChange() error {
	if r.old == nil {
		return nil
	}
	if name := r.old.Cluster.Metadata.Name; name != r.Subject {
		r.next.Problems.Errorf(r.next.Cluster.Metadata.At.Field("name"),
			"is %s, but the old spec is of %s; a new name makes a new cluster, so rehearse it without --from", r.Subject, name)
		return r.next.Problems.Err()
	}
	if err := plan.RefuseChange(r.old.real, r.next.real); err != nil {
		return err
	}
	old, next := &r.old.Cluster.Spec.Kubernetes, r.next.Cluster.Spec.Kubernetes
	if old.Version == "" && next.Version != "" && r.old.real.Bundle == nil {
		r.old.notes.replacef(old.At.Field("version"), "%s, as only the real cluster knows its own", next.Version)
		old.Version, r.old.real.Kubernetes = next.Version, r.next.real.Kubernetes
	}
	before, after := r.old.real, r.next.real
	if before.Bundle != nil && after.Bundle != nil && before.Bundle.Kubernetes == after.Bundle.Kubernetes && before.Kubernetes != after.Kubernetes &&
		next.Version != "" {
		r.next.notes.skipf(next.At.Field("version"), "the upgrade needs a bundle of each version; name them under artifacts")
	}
	return nil
}

// Run boots the stand-in, makes the change if there is one, and then reboots.
// It checks after each. show is given the plan of the change.
func (r *Rehearsal) Run(ctx context.Context, local provider.Opener, show func(*plan.Plan) error) (err error) {
	r.provider = local
	if r.store, err = state.Locate(ctx, r.Name, "", ""); err != nil {
		return err
	}
	return r.store.Locked(ctx, "rehearse", func(ctx context.Context) error { return r.run(ctx, show) })
}

func (r *Rehearsal) run(ctx context.Context, show func(*plan.Plan) error) (err error) {
	if r.old == nil {
		err = r.failed("on the first boot", r.next, r.apply(ctx, r.next, nil))
	} else if err = r.failed("before the change, on the old spec", r.old, r.apply(ctx, r.old, nil)); err == nil {
		err = r.failed("in the change", r.next, r.apply(ctx, r.next, show))
	}
	if err != nil {
		return err
	}
	if err = r.cluster.PowerCycle(ctx); err == nil {
		err = r.cluster.Check(ctx)
	}
	return r.failed("after the reboot", r.next, err)
}

func (r *Rehearsal) failed(when string, s *standIn, err error) error {
	if err == nil || !r.Exists() {
		return err
	}
	return fmt.Errorf("%w\nThe rehearsal of %s failed %s.", s.locate(err), r.Subject, when) //nolint:staticcheck,revive // It ends the output, as a sentence.
}

func (r *Rehearsal) apply(ctx context.Context, s *standIn, show func(*plan.Plan) error) error {
	c, err := cluster.Open(ctx, client.Options{Store: r.store, Provider: r.provider, Reporter: r.reporter}, &s.Cluster)
	if err != nil {
		return err
	}
	r.cluster = c
	target, err := s.target(ctx, c)
	if err != nil {
		return err
	}
	if s == r.next {
		for _, warning := range s.Problems.Warnings() {
			r.reporter.Warn(warning)
		}
	}
	change, err := c.Plan(ctx, target)
	if err != nil {
		return err
	}
	// Only a new machine takes images, so it gets those of both specs.
	for _, each := range r.standIns() {
		if target.Bundle == nil {
			change.Preload(each.images.downloaded())
		}
	}
	if show != nil {
		change.Plan.Warnings = slices.DeleteFunc(change.Plan.Warnings, s.images.isAboutALackingOne)
		if err := show(change.Plan); err != nil {
			return err
		}
	}
	change.AllowDataLoss = true // The stand-in holds nothing of the user's.
	if err := c.Apply(ctx, change); err != nil {
		return err
	}
	return c.Check(ctx)
}

// Exists reports whether there is anything to remove.
func (r *Rehearsal) Exists() bool { return r.cluster != nil && r.cluster.Exists() }

// Remove deletes the stand-in and its state, even if ctx has ended.
func (r *Rehearsal) Remove(ctx context.Context) error {
	if !r.Exists() {
		return nil
	}
	// On a busy machine, the engine may give up on a container that is still ending.
	return retry.For(context.WithoutCancel(ctx), time.Minute, time.Second, func(ctx context.Context) error {
		return r.cluster.Discard(context.WithoutCancel(ctx), true)
	})
}
