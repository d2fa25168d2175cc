package cli

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"slipway/internal/atomicfile"
	"slipway/internal/cluster"
	"slipway/internal/plan"
	"slipway/internal/problem"
	"slipway/internal/progress"
	"slipway/internal/render"
	"slipway/internal/spec"
	"slipway/internal/state"
)

//go:embed starter.yaml
var starter string

func (a *app) initCommand() *cobra.Command {
	var name string
	c := command("init", "Print a commented starter spec", "slipway init --name dev > slipway.yaml", func(context.Context, []string) error {
		text := strings.Replace(starter, "name: dev", "name: "+name, 1)
		var problems problem.List
		if spec.Load([]string{"-"}, strings.NewReader(text), &problems); problems.Err() != nil {
			return fmt.Errorf("%q is not a valid name; use at most 30 lower-case letters, digits and inner dashes", name)
		}
		if path, err := saveSchema(); err == nil {
			text = "# yaml-language-server: $schema=" + path + "\n" + text
		}
		_, err := fmt.Print(text)
		return err
	})
	c.Flags().StringVar(&name, "name", "dev", "the cluster's name")
	return c
}

// saveSchema puts the schema where an editor can read it, outside the user's project.
func saveSchema() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "slipway", "schema.json")
	schema, err := spec.Schema()
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return "", err
	}
	return path, atomicfile.Write(path, schema, 0o644)
}

func schemaCommand() *cobra.Command {
	return command("schema", "Print the JSON Schema of the spec", "slipway schema > slipway.schema.json", func(context.Context, []string) error {
		schema, err := spec.Schema()
		if err == nil {
			_, err = fmt.Printf("%s\n", schema)
		}
		return err
	})
}

func (a *app) validateCommand() *cobra.Command {
	return command("validate", "Check a spec, offline", "slipway validate -f prod.yaml -f snippets/", func(ctx context.Context, _ []string) error {
		target, in, err := a.offline(ctx)
		if err != nil {
			return err
		}
		nodes := 0
		for _, pool := range target.Pools {
			nodes += pool.Size
		}
		_, err = fmt.Printf("%s is valid: Kubernetes %s on %s, %s.\n", in.Cluster.Metadata.Name, target.Kubernetes, target.Spec.Provider.Name(), plan.Count(nodes, "node"))
		return err
	})
}

func (a *app) renderCommand() *cobra.Command {
	var dir string
	c := command("render --out DIR", "Write each pool's files and the manifests, offline and without secrets", "slipway render --out rendered", func(ctx context.Context, _ []string) error {
		target, _, err := a.offline(ctx)
		if err != nil {
			return err
		}
		return render.Write(dir, target.Desired)
	})
	c.Flags().StringVar(&dir, "out", "", "the directory to write to")
	_ = c.MarkFlagRequired("out")
	return c
}

func (a *app) doctorCommand() *cobra.Command {
	return a.withState(command("doctor", "Say what this machine, or the spec's hosts, lack", "slipway doctor -f prod.yaml", func(ctx context.Context, _ []string) error {
		var given *spec.Cluster
		var store state.Store
		if a.hasSpec() {
			in, found, err := a.checked(ctx)
			if err != nil {
				return err
			}
			given, store = &in.Cluster, found
		}
		findings, err := cluster.Doctor(ctx, store, given, a.board)
		for _, finding := range findings {
			if finding.Err == nil {
				fmt.Println(progress.Paint(os.Stdout, progress.Green, "ok"), finding.Subject)
				continue
			}
			fmt.Printf("%s  %s: %v\n", progress.Paint(os.Stdout, progress.Red, "x"), finding.Subject, finding.Err)
			err = errors.New("something is missing; see above")
		}
		return err
	}))
}
