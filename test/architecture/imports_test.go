// Package architecture_test holds the packages to their layers.
package architecture_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// rule is about the packages under internal. A name stands for its folder and all below it.
type rule struct {
	why, packages string
	// They import none of never, or else nothing but only.
	never, only string
	// indirect also follows the imports of their imports.
	indirect bool
}

var rules = []rule{
	{why: "a node knows Revisions alone, so the spec can change without it",
		packages: "agent", never: "config cluster provider cli state", indirect: true},
	{why: "cluster asks providers through interfaces, and cli wires them",
		packages: "cluster", never: "provider/local provider/ssh provider/aws provider/remote aws agent cli"},
	{why: "planning calls nothing",
		packages: "cluster/plan cluster/live", only: "cluster/live effect node sys/diff config provider state seal artifact"},
	{why: "turning a spec into a target touches no cluster",
		packages: "config", never: "cluster provider kube agent cli state"},
	{why: "providers know machines, and no plans",
		packages: "provider", never: "cluster agent cli"},
	{why: "plans, providers and the state share it", packages: "effect", only: "sys"},
	{why: "both sides share it", packages: "node", only: "node sys"},
	{why: "it knows nothing of Slipway", packages: "sys", only: "sys"},
	{why: "each is one outside thing, for both sides",
		packages: "aws artifact backup kube pki seal state", never: "config cluster provider agent cli"},
}

func isIn(name, folders string) bool {
	return slices.ContainsFunc(strings.Fields(folders), func(folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") })
}

// imports reads the source, so that files for other systems count too.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	internal, found := os.DirFS("../../internal"), map[string][]string{}
	err := fs.WalkDir(internal, ".", func(name string, _ fs.DirEntry, err error) error {
		dir := path.Dir(name)
		if forTests := strings.HasSuffix(name, "_test.go") || strings.HasSuffix(dir, "test"); err != nil || forTests || path.Ext(name) != ".go" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("../../internal", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		list := found[dir]
		for _, imported := range file.Imports {
			full, _ := strconv.Unquote(imported.Path.Value)
			if short, isOurs := strings.CutPrefix(full, "slipway/internal/"); isOurs && !slices.Contains(list, short) {
				list = append(list, short)
			}
		}
		found[dir] = list
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestPackagesKeepToTheRules(t *testing.T) {
	found := imports(t)
	for _, r := range rules {
		var visit func(trail []string)
		visit = func(trail []string) {
			for _, imported := range found[trail[len(trail)-1]] {
				if isIn(imported, r.never) || (r.only != "" && !isIn(imported, r.only)) {
					t.Errorf("%s imports %s, but %s", strings.Join(trail, " imports "), imported, r.why)
				} else if r.indirect && !slices.Contains(trail, imported) {
					visit(append(slices.Clone(trail), imported))
				}
			}
		}
		for name := range found {
			if isIn(name, r.packages) {
				visit([]string{name})
			}
		}
	}
}

// An executor that could read what a plan is for would come to have hidden modes.
func TestNoExecutorAsksWhichCommandItServes(t *testing.T) {
	asks := regexp.MustCompile(`Plan\.(New|Rotation|Partial|AppliesSpec|Operation\.Kind)|plan\.Has\[|IsRestoring|state\.(Apply|Restore|Rotation|NodeCommand)\b`)
	for _, dir := range []string{"apply", "keys", "addon"} {
		names, _ := filepath.Glob("../../internal/cluster/" + dir + "/*.go")
		if names == nil {
			t.Errorf("%s has no source", dir)
		}
		for _, name := range names {
			if source, err := os.ReadFile(name); err != nil || (!strings.HasSuffix(name, "_test.go") && asks.Match(source)) {
				t.Errorf("%s has %q: %v", name, asks.Find(source), err)
			}
		}
	}
}

func TestEveryRuleNamesFoldersThatExist(t *testing.T) {
	for _, r := range rules {
		for folder := range strings.FieldsSeq(r.packages + " " + r.never + " " + r.only) {
			if _, err := os.Stat(path.Join("../../internal", folder)); err != nil {
				t.Error(err)
			}
		}
	}
}
