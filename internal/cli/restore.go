package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"slipway/internal/cluster"
	"slipway/internal/cluster/catalog"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/keyring"
	"slipway/internal/seal"
	"slipway/internal/state"
)

// restoreRun is one run of the command.
type restoreRun struct {
	*app
	cluster.Restore
	// what is the argument.
	what string
	// given is all that -f names. Without a Cluster, it goes over the recorded spec.
	given spec.Given
}

func (a *app) restoreCommand() *cobra.Command {
	r := &restoreRun{app: a}
	c := command("restore FILE|latest", "Make the control plane anew from a backup, even if every machine is gone", "slipway restore latest --name prod",
		func(ctx context.Context, args []string) error {
			if err := checkSkipped(a.skip); err != nil {
				return err
			}
			r.what, r.Latest, r.Problems = args[0], args[0] == catalog.Latest, &problem.List{}
			defer func() {
				if r.From != nil {
					r.From.Close()
				}
			}()
			store, err := r.locate(ctx)
			if err != nil {
				return err
			}
			return store.Locked(ctx, "restore", func(ctx context.Context) error { return r.restore(ctx, store) })
		})
	c.Long = c.Short + ".\nFILE may be a name of backup list. latest is the newest sound backup, or with the quorum lost the data of a member that is left." +
		"\nWith no spec it takes the recorded one. Give its Secrets, and an Overlay with other hosts, with -f."
	c.Flags().BoolVar(&r.OldKeys, "old-keys", false, "bring back the backup's keys, even those that were rotated out since")
	return a.withSkip(a.withCluster(a.withIdentity(a.withYes(a.withDataLoss(withOneArg(c))))))
}

// locate finds the cluster by its spec, by its name, or else by the file.
func (r *restoreRun) locate(ctx context.Context) (state.Store, error) {
	files := r.files
	if len(files) == 0 && r.hasSpec() {
		files = []string{defaultFile}
	}
	r.given = spec.Read(files, os.Stdin, r.Problems)
	switch {
	case r.Problems.Err() != nil:
		return state.Store{}, r.Problems.Err()
	case r.given.HasCluster():
	case r.name != "":
		return state.Locate(ctx, r.name, r.state, "")
	case r.Latest:
		return state.Store{}, fmt.Errorf("there is no %s here; name a spec with -f, or the cluster with --name", defaultFile)
	default:
		identities, err := seal.Identities(ctx, r.identity)
		if err != nil {
			return state.Store{}, err
		}
		if r.From, err = catalog.OpenFile(r.what, identities); err != nil {
			return state.Store{}, fmt.Errorf("%w\nwith --name, the cluster's own backups and keys are at hand", err)
		}
		if r.Recording, err = cluster.RecordingFor(nil, r.From); err != nil {
			return state.Store{}, err
		}
	}
	if err := r.load(); err != nil {
		return state.Store{}, err
	}
	return r.storeOf(ctx, input{r.Input, r.Problems})
}

// load makes the input of what is given, over the recording if there is one.
func (r *restoreRun) load() error {
	var recorded spec.Documents
	if r.Recording != nil {
		recorded, r.Problems = r.Recording.Documents, &problem.List{}
	}
	r.Input = r.given.Over(recorded, r.Problems)
	if err := r.Problems.Err(); err != nil {
		return err
	}
	if name := r.Input.Cluster.Metadata.Name; r.name != "" && r.name != name {
		return fmt.Errorf("--name is %s, but the spec is of %s; give one or the other", r.name, name)
	}
	return nil
}

// find opens the backup, and then has the spec for it.
func (r *restoreRun) find(ctx context.Context, store state.Store) (err error) {
	if r.From == nil {
		var in *input
		if r.Input != nil {
			in = &input{r.Input, r.Problems}
		}
		shelves, err := r.catalogOf(ctx, store, in)
		if err != nil {
			return err
		}
		if r.From, err = cluster.FindBackup(ctx, shelves, r.what); err != nil {
			return err
		}
	}
	if r.given.HasCluster() {
		return nil
	}
	if r.Recording, err = cluster.RecordingFor(store, r.From); err != nil {
		return err
	}
	return r.load()
}

func (r *restoreRun) restore(ctx context.Context, store state.Store) error {
	if err := r.find(ctx, store); err != nil {
		return err
	}
	in := input{r.Input, r.Problems}
	planned, err := cluster.PlanRestore(ctx, r.at(store), r.Restore)
	r.warnAbout(in)
	if err != nil {
		return err
	}
	defer planned.Close()
	change, name := planned.Change, planned.Name()
	change.Skip = r.skip
	if r.Recording == nil {
		noteCommit(ctx, change, in)
	}
	how := "as it was at " + planned.From.Created.Format(time.RFC3339)
	if planned.Survivor != "" {
		how = "with all that " + planned.Survivor + " had"
	}
	r.board.Clear()
	fmt.Fprintf(os.Stderr, "Restoring from %s.\n", planned.From.Source)
	if err := r.run(ctx, planned.Cluster, change, "Restore "+name+" "+how+"?"); err != nil {
		return err
	}
	if change.NeedsLook {
		fmt.Fprintf(os.Stderr, "The cluster %s is back %s, but needs a look; see the warnings.\n", name, how)
	} else {
		fmt.Fprintf(os.Stderr, "The cluster %s is back %s.\n", name, how)
	}
	if !planned.ReadsRetiredKey() {
		return nil
	}
	return r.rotate(ctx, store, &in, keyring.Encryption, rotateOptions{})
}
