package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"slipway/internal/config"
	"slipway/internal/config/importer"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
)

func (a *app) importCommand() *cobra.Command {
	const example = "slipway import cluster.yaml > slipway.yaml\n  slipway import eksctl.yaml karpenter/ aws-auth.yaml > slipway.yaml\n  kops get all -o yaml | slipway import -"
	c := command("import FILE...", "Turn kOps, eksctl, Karpenter, Talos or aws-auth files into a spec", example, func(ctx context.Context, args []string) error {
		paths := slices.Concat(args, a.files)
		if len(paths) == 0 {
			return errors.New("name the files or directories to import, or - for standard input")
		}
		result, err := importer.Import(paths, os.Stdin, func(text []byte) error { return validateText(ctx, text) })
		if err != nil {
			return err
		}
		for _, note := range result.Notes {
			fmt.Fprintln(os.Stderr, note)
		}
		_, err = os.Stdout.Write(result.Spec)
		return err
	})
	c.Long = c.Short + ".\n\nThe spec describes a new cluster, and goes to standard output. Each field that is not\n" +
		"carried over is listed on standard error. Placeholders are marked TODO, and keys are never printed."
	c.Args = cobra.ArbitraryArgs
	return c
}

func validateText(ctx context.Context, text []byte) error {
	var problems problem.List
	if loaded := spec.Load([]string{"-"}, bytes.NewReader(text), &problems); loaded != nil {
		target, err := config.Offline(ctx, loaded, &problems)
		if err == nil {
			_, err = stacksOf(&loaded.Cluster, target)
		}
		return err
	}
	return problems.Err()
}
