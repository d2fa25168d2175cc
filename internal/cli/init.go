package cli

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/sys/atomicfile"
)

//go:embed starter.yaml
var starter string

func (a *app) initCommand() *cobra.Command {
	var name string
	c := command("init", "Print a commented starter spec, which editors check and complete", "slipway init --name dev > slipway.yaml", func(context.Context, []string) error {
		text := strings.Replace(starter, "name: dev", "name: "+name, 1)
		var problems problem.List
		spec.Load([]string{"-"}, strings.NewReader(text), &problems)
		if problems.Err() != nil {
			return fmt.Errorf("%q is not a valid name; use at most 30 lower-case letters, digits and inner dashes", name)
		}
		if path, err := saveSchema(); err == nil {
			// As a URL, since the line's value ends at the first space.
			text = "# yaml-language-server: $schema=" + (&url.URL{Scheme: "file", Path: path}).String() + "\n" + text
		} else {
			a.board.Warn(fmt.Sprintf("editors will not check this spec, as its schema cannot be saved: %v; slipway schema prints it", err))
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
