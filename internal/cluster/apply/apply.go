// Package apply runs a plan. Each kind of work has one executor, and none decides what is to be done, or knows for which command.
package apply

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"slipway/internal/artifact"
	"slipway/internal/backup"
	"slipway/internal/cluster/checks"
	"slipway/internal/cluster/client"
	"slipway/internal/cluster/keys"
	"slipway/internal/cluster/live"
	"slipway/internal/cluster/payload"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/cluster/supply"
	"slipway/internal/config"
	"slipway/internal/kube"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
)

// Input is a plan, with all that it takes to run it.
type Input struct {
	Plan *plan.Plan
	// Seen is what the plan was made from.
	Seen *live.Cluster
	// Target and Supply are nil if no work of the plan needs them.
	Target *config.Target
	Supply *supply.Supply
	// Skip names the checks that the user leaves out.
	Skip []string
	// NewKeys take the place of the stored ones: a backup's, or those with a rotation's new key.
	NewKeys pki.Keys
	// Source is a backup to keep with the state. Discarded is what a restore throws away; it may lack its Snapshot yet.
	Source, Discarded *backup.Backup
}

// Witness is told how a run goes.
type Witness interface {
	// Begin is called once the cluster has state, before anything else changes. It may be called again.
	Begin() error
	// Ran is given a step's place in the plan.
	Ran(ctx context.Context, step int, err error)
}

// run is a plan being run.
type run struct {
	*client.Client
	Input
	witness Witness
	check   checks.Checker
	keys    *keys.Keeper
	upload  *payload.Uploader
	nodes   *roster
	undo    *undoLog
	// apiDown is set from a plan made with no API, until the control plane's change has mended it.
	apiDown atomic.Bool
	// needsLook is set once a check has failed that does not stop the run.
	needsLook atomic.Bool
	// sequence is the number of the last order. It is 0 until the operation has begun.
	sequence atomic.Int64
	// lateAccess is a step that failed, and is tried again once the control plane has changed.
	lateAccess *plan.GrantAccess
	revoking   sync.Mutex

	// The routine sets these before any step that needs them.
	stores     map[string]artifact.Set
	objects    *kube.Objects
	dispatcher *rollout.Dispatcher
}

const apiTimeout = 10 * time.Minute

// Run makes the change, and reports whether it has seen a check fail all the same. The caller holds the cluster's lock.
func Run(ctx context.Context, c *client.Client, in Input, witness Witness) (needsLook bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer c.Done(c.Name, "")
	r := &run{Client: c, Input: in, witness: witness, check: checks.Checker{Client: c}, keys: &keys.Keeper{Client: c, Target: in.Target},
		upload: &payload.Uploader{Client: c}, nodes: newRoster(in.Plan.Nodes), undo: newUndoLog()}
	r.apiDown.Store(in.Seen.APIDown != nil)
	for stage := plan.Preparation; stage <= plan.Last && err == nil; stage++ {
		err = r.runSteps(ctx, stage)
		for _, work := range in.Plan.Routine[stage] {
			if err == nil {
				err = r.execute(ctx, work)
			}
		}
	}
	if ctx.Err() == nil {
		err = errors.Join(err, r.endOperation(err))
		r.brief(ctx, err)
	}
	return r.hasFailingChecks(), err
}

// runSteps runs those of one stage, in the plan's order.
func (r *run) runSteps(ctx context.Context, stage plan.Stage) error {
	var steps []int
	for i, step := range r.Plan.Steps {
		if step.Stage == stage {
			steps = append(steps, i)
		}
	}
	isTogether := func(i int) bool { return i < len(steps) && r.Plan.Steps[steps[i]].Together }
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

func (r *run) execute(ctx context.Context, work plan.Work) error {
	switch work := work.(type) {
	case plan.Gather:
		return r.gather(ctx, work)
	case plan.CheckDisks:
		return r.checkDisks(ctx, work)
	case plan.TakeKeys:
		return r.keys.Take(work, r.NewKeys)
	case plan.Begin:
		return r.begin(work)
	case plan.PrepareMachines:
		return r.prepareMachines(ctx)
	case plan.Connect:
		return r.connect(ctx)
	case plan.RestoreAgents:
		return r.restoreAgents(ctx, work)
	case plan.DeployStack:
		return r.deployStack(ctx, work)
	case plan.DestroyMachines:
		return r.destroyMachines(ctx, work)
	case plan.CreateControlPlane:
		return r.createControlPlane(ctx, work)
	case plan.EnrolAgain:
		return r.enrolAgain(ctx, work)
	case plan.TakeSnapshot:
		return r.takeSnapshot(ctx, work)
	case plan.KeepBackups:
		return r.keepBackups(ctx, work)
	case plan.ReachWorkers:
		return r.reachWorkers(ctx, work)
	case plan.CatchUpKeys:
		return r.keys.CatchUp(ctx, work)
	case plan.CheckRestored:
		return r.checkRestored(ctx)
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
		return nil // TakeKeys has done it, as no key may be stored plain first.
	case plan.RewriteSecrets:
		return r.keys.RewriteSecrets(ctx, r.nodes.members(revision.ControlPlanePool).live().ControlPlane())
	case plan.RestartClients:
		return r.keys.RestartClients(ctx, work)
	case plan.RenewTokens:
		return r.keys.RenewTokens(ctx, work)
	case plan.PublishTokenKeys:
		return r.Backend.PublishTokenKeys(ctx, r.keys.InUse["sa.pub"])
	case plan.ForgetCA:
		return r.keys.ForgetCA(ctx)
	case plan.RecordKeys:
		return r.keys.EndStage(work)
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
		return rollout.Each(work.Nodes, func(name string) error { return r.mark(ctx, name, work.Marks) })
	case plan.UncordonNodes:
		return rollout.Each(work.Nodes, func(name string) error { return r.uncordon(ctx, name) })
	case plan.DeleteStaleNodes:
		return r.deleteStaleNodes(ctx, work)
	case plan.LookAgain:
		return r.endWatch(ctx)
	case plan.TidySecrets:
		return r.tidySecrets(ctx)
	case plan.TidyBootStore:
		return r.tidyBootStore(ctx, work)
	case plan.AwaitDNS:
		return r.awaitDNS(ctx, r.nodes.fresh())
	case plan.CheckCluster:
		return r.checkCluster(ctx, work)
	case plan.RecordSpec:
		return r.Amend(r.recordSpec)
	case plan.LeaveOrders:
		return r.leaveOrders(ctx, work)
	case plan.AcknowledgeReverts:
		return r.acknowledgeReverts(ctx, work)
	case plan.ReportUnreachable:
		return r.reportUnreachable(work)
	default:
		return fmt.Errorf("there is no executor for %T", work)
	}
}
