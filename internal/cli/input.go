package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"slipway/internal/aws/awsname"
	"slipway/internal/cluster"
	"slipway/internal/config"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/state"
)

const defaultFile = "slipway.yaml"

// input is the user's documents, and what has been found wrong with them so far.
type input struct {
	*spec.Input
	problems *problem.List
}

func (a *app) hasSpec() bool {
	_, err := os.Stat(defaultFile)
	return len(a.files) > 0 || (err == nil && a.name == "")
}

func (a *app) load() (input, error) { return a.loadWith(spec.Load) }

func (a *app) loadWith(load func([]string, io.Reader, *problem.List) *spec.Input) (input, error) {
	files := a.files
	if len(files) == 0 {
		if _, err := os.Stat(defaultFile); err != nil {
			return input{}, fmt.Errorf("there is no %s here; name a spec with -f, or start one with slipway init", defaultFile)
		}
		files = []string{defaultFile}
	}
	problems := &problem.List{}
	loaded := load(files, os.Stdin, problems)
	if loaded == nil {
		return input{}, problems.Err()
	}
	if name := loaded.Cluster.Metadata.Name; a.name != "" && a.name != name {
		return input{}, fmt.Errorf("--name is %s, but the spec is of %s; give one or the other", a.name, name)
	}
	return input{loaded, problems}, nil
}

func (a *app) warnAbout(in input) {
	for _, warning := range in.problems.Warnings() {
		a.board.Warn(warning)
	}
}

// offline compiles the spec on its own.
func (a *app) offline(ctx context.Context) (*config.Target, input, error) {
	load := spec.Load
	if a.withoutSecrets {
		load = spec.LoadWithoutSecrets
	}
	in, err := a.loadWith(load)
	if err != nil {
		return nil, in, err
	}
	defer a.warnAbout(in)
	target, err := config.Offline(ctx, in.Input, in.problems)
	return target, in, err
}

func (a *app) stateOf(in input) string {
	location := in.Cluster.Spec.State
	if !awsname.IsAddress(location) {
		location = spec.LocalPath(in.Cluster.Spec.At.Field("state"), location)
	}
	return cmp.Or(a.state, location)
}

func (a *app) storeOf(ctx context.Context, in input) (state.Store, error) {
	var region string
	if cloud := in.Cluster.Spec.Provider.Cloud(); cloud != nil {
		region = cloud.Region
	}
	return state.Locate(ctx, in.Cluster.Metadata.Name, a.stateOf(in), region)
}

// checked loads a spec that is about to be used on a cluster. If it has
// problems, the rest of the offline checks run too, so that all are listed.
func (a *app) checked(ctx context.Context) (input, state.Store, error) {
	in, err := a.load()
	if err == nil && in.problems.Err() != nil {
		_, err = config.Offline(ctx, in.Input, in.problems)
	}
	if err != nil {
		return in, state.Store{}, err
	}
	store, err := a.storeOf(ctx, in)
	if err != nil {
		// Mistakes in the spec matter more than missing credentials.
		_, specErr := config.Offline(ctx, in.Input, in.problems)
		err = cmp.Or(specErr, err)
	}
	return in, store, err
}

// withCluster adds the flags that name an existing cluster without its spec.
func (a *app) withCluster(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&a.name, "name", "", "the cluster's name, in place of a spec")
	return a.withState(command)
}

func (a *app) withState(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&a.state, "state", "", "the state's directory or s3:// address (default: the spec's, else $SLIPWAY_HOME)")
	return command
}

// locate finds an existing cluster by its name or its spec. The spec need not
// be valid for that, and is returned only if it is.
func (a *app) locate(ctx context.Context) (state.Store, *input, error) {
	if a.name != "" && len(a.files) == 0 {
		store, err := state.Locate(ctx, a.name, a.state, "")
		return store, nil, err
	}
	in, err := a.load()
	if err != nil {
		return state.Store{}, nil, fmt.Errorf("%w\na cluster can be named with --name too", err)
	}
	if in.Cluster.Metadata.Name == "" {
		return state.Store{}, nil, in.problems.Err()
	}
	store, err := a.storeOf(ctx, in)
	return store, &in, err
}

// locateToChange is locate for a command that must not hit another cluster than the one meant.
func (a *app) locateToChange(ctx context.Context) (state.Store, *input, error) {
	store, in, err := a.locate(ctx)
	if err == nil && in != nil && in.MayLackOverlay && a.name == "" {
		err = fmt.Errorf("%w\nthat may be an Overlay for another cluster than %s; mend it, or give --name", in.problems.Err(), in.Cluster.Metadata.Name)
	}
	return store, in, err
}

func (a *app) openAt(ctx context.Context, store state.Store, in *input) (*cluster.Cluster, error) {
	if _, err := store.Load(); err != nil {
		return nil, err
	}
	var given *spec.Cluster
	if in != nil && in.problems.Err() == nil {
		given = &in.Cluster
	}
	return cluster.Open(ctx, a.at(store), given)
}

// existing opens a cluster to look at.
func (a *app) existing(ctx context.Context) (*cluster.Cluster, error) {
	store, in, err := a.locate(ctx)
	if err != nil {
		return nil, err
	}
	if in != nil && in.MayLackOverlay && a.name == "" {
		a.board.Warn("some of the input cannot be read, so this goes to the cluster " + in.Cluster.Metadata.Name + "; slipway validate says why")
	}
	return a.openAt(ctx, store, in)
}

// changing opens an existing cluster under its lock.
func (a *app) changing(ctx context.Context, operation string, work func(context.Context, *cluster.Cluster, *input) error) error {
	store, in, err := a.locateToChange(ctx)
	if err != nil {
		return err
	}
	return store.Locked(ctx, operation, func(ctx context.Context) error {
		c, err := a.openAt(ctx, store, in)
		if err != nil {
			return err
		}
		return work(ctx, c, in)
	})
}
