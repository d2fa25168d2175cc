// Package apply runs a plan. Each kind of step has one executor, and none decides what is to be done.
package apply

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/cluster/checks"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/cluster/supply"
	"slipway/internal/config"
	"slipway/internal/kube"
	"slipway/internal/pki"
)

// Input is a plan, with all that it takes to run it.
type Input struct {
	Plan *plan.Plan
	// Seen is what the plan was made from.
	Seen *live.Cluster
	// Target is nil for a reboot, and Supply for a rotation too.
	Target *config.Target
	Supply *supply.Supply
	// Skip names the checks that the user leaves out.
	Skip []string
	// Backup is set for a restore.
	Backup *Backup
	// NewKeys take the place of the stored ones: a backup's, or those with a rotation's new key.
	NewKeys pki.Keys
}

// Witness is told how a run goes.
type Witness interface {
	// Begin is called once the cluster has state, before anything else changes. It may be called again.
	Begin() error
	// Ran is given a step's place in the plan.
	Ran(ctx context.Context, step int, err error)
}

// Backup is what a restore starts from.
type Backup struct {
	Snapshot artifact.File
}

// run is a plan being run.
type run struct {
	*client.Client
	Input
	witness Witness
	check   checks.Checker
	nodes   *roster
	undo    *undoLog
	// apiDown is set from a plan made with no API, until the control plane's change has mended it.
	apiDown atomic.Bool
	// lateAccess is a step that failed, and is tried again once the control plane has changed.
	lateAccess *plan.GrantAccess
	uploading  sync.Mutex

	// These are set before any step that needs them.
	keys       pki.Keys
	objects    *kube.Objects
	dispatcher *rollout.Dispatcher
}

const apiTimeout = 10 * time.Minute

// Run makes the change. The caller holds the cluster's lock.
func Run(ctx context.Context, c *client.Client, in Input, witness Witness) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &run{Client: c, Input: in, witness: witness, check: checks.Checker{Client: c}, nodes: newRoster(in.Plan.Nodes), undo: newUndoLog()}
	r.apiDown.Store(in.Seen.APIDown != nil)
	switch {
	case in.Plan.NodeCommand:
		return r.runNodeCommand(ctx)
	case in.Plan.IsEmpty():
		r.acknowledgeReverts(ctx)
		return r.recordSpecIfChanged()
	}
	for _, phase := range []func(context.Context) error{
		r.prepare,
		r.stage(plan.Foundation), r.connect,
		r.stage(plan.Main), r.endWatch,
		r.stage(plan.CleanUp), r.checkCluster,
		r.stage(plan.Last),
	} {
		if err := phase(ctx); err != nil {
			return err
		}
	}
	if !plan.Has[plan.RecordSpec](in.Plan) && in.Plan.Rotation == nil {
		if err := r.recordSpec(); err != nil {
			return err
		}
	}
	r.acknowledgeReverts(ctx)
	return r.reportUnreachable()
}

// stage returns what runs the steps of one stage, in the plan's order.
func (r *run) stage(stage plan.Stage) func(context.Context) error {
	var steps []int
	for i, step := range r.Plan.Steps {
		if step.Stage == stage {
			steps = append(steps, i)
		}
	}
	isTogether := func(i int) bool { return i < len(steps) && r.Plan.Steps[steps[i]].Together }
	return func(ctx context.Context) error {
		for len(steps) > 0 {
			atOnce := 1
			for isTogether(0) && isTogether(atOnce) {
				atOnce++
			}
			group, ctx := errgroup.WithContext(ctx)
			for _, i := range steps[:atOnce] {
				group.Go(func() error {
					err := r.execute(ctx, r.Plan.Steps[i].Work)
					r.witness.Ran(ctx, i, err)
					return err
				})
			}
			if err := group.Wait(); err != nil {
				return err
			}
			steps = steps[atOnce:]
		}
		return nil
	}
}

func (r *run) execute(ctx context.Context, work plan.Work) error {
	switch work := work.(type) {
	case plan.DeployStack:
		return r.deployStack(ctx, work.Stack)
	case plan.DestroyMachines:
		return r.destroyMachines(ctx, work)
	case plan.CreateControlPlane:
		return r.createControlPlane(ctx, work)
	case plan.EnrolAgain:
		return r.enrolAgain(ctx, work)
	case plan.TakeSnapshot:
		return r.BackUp(ctx, r.Seen.Nodes, nil, r.Store.KeepSnapshot)
	case plan.GrantAccess:
		return r.grantAccess(ctx, work)
	case plan.ApplyObjects:
		return r.applyObjects(ctx, work)
	case plan.ApplyCoreAddons:
		return r.applyCoreAddons(ctx, work)
	case plan.WriteAWSAuth:
		return r.writeAWSAuth(ctx, work)
	case plan.ChangeNodes:
		return r.changeNodes(ctx, work)
	case plan.SealKeys:
		return nil // begin has done it, as no key may be stored plain first.
	case plan.RewriteSecrets:
		return r.rewriteSecrets(ctx)
	case plan.RestartClients:
		return r.restartClients(ctx, work)
	case plan.RenewTokens:
		return r.renewTokens(ctx, work)
	case plan.PublishTokenKeys:
		return r.Backend.PublishTokenKeys(ctx, r.keys["sa.pub"])
	case plan.ForgetCA:
		return r.forgetCA(ctx)
	case plan.RecordKeys:
		return r.recordKeys(work)
	case plan.AddNodes:
		return r.addNodes(ctx, work)
	case plan.LaunchNodes:
		return r.launchNodes(ctx, work)
	case plan.ReplaceNodes:
		return r.replaceNodes(ctx, work)
	case plan.RemoveNodes:
		return r.removeNodes(ctx, work)
	case plan.RebootNodes:
		return r.rebootNodes(ctx, work)
	case plan.UpdateNodes:
		return r.updateNodes(ctx, work)
	case plan.MarkNodes:
		return r.markNodes(ctx, work)
	case plan.UncordonNodes:
		return r.uncordonNodes(ctx, work)
	case plan.DeleteStaleNodes:
		return r.deleteStaleNodes(ctx, work)
	case plan.TidySecrets:
		return r.tidySecrets(ctx)
	case plan.TidyBootStore:
		return r.tidyBootStore(ctx)
	case plan.RecordSpec:
		return r.recordSpec()
	case plan.LeaveOrders:
		return r.leaveOrders(ctx, work)
	default:
		return fmt.Errorf("there is no executor for %T", work)
	}
}
