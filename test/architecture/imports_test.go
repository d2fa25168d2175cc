// Package architecture_test holds the packages to their layers.
package architecture_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// allowed lists, for each package under internal, the others that it may import.
// One that is not listed may import none.
var allowed = map[string]string{
	"addon":                 "kube retry revision",
	"agent":                 "agent/engine agent/health agent/machine agent/network agent/serving agent/workload atomicfile awsapi awsname backup balancer bucket cri depot encryption etcd join kube pki process retry revision systemd versions",
	"agent/engine":          "atomicfile revision systemd",
	"agent/health":          "agent/engine agent/machine agent/workload cri kube process retry revision smoke versions",
	"agent/machine":         "agent/engine agent/network atomicfile awsapi awsname awsvalue cri etcd pki process retry revision systemd versions",
	"agent/network":         "atomicfile process revision",
	"agent/serving":         "revision",
	"agent/workload":        "agent/engine atomicfile cri kube process retry revision smoke",
	"artifact":              "atomicfile awsapi awsname process revision versions",
	"awsname":               "revision versions",
	"bucket":                "awsapi awsname",
	"depot":                 "awsname backup bucket kube revision",
	"userdata":              "awsname kube revision",
	"awsvalue":              "awsapi revision",
	"backup":                "atomicfile pki revision",
	"balancer":              "retry",
	"cli":                   "agent artifact atomicfile awsname backup cluster encryption etcd iam importer pki plan problem progress provider provider/local rehearsal render revision spec state versions",
	"cluster":               "addon artifact awsname awsvalue backup compile depot encryption iam kube pki plan problem process provider provider/aws provider/local provider/ssh resolve retry revision rollout smoke spec state versions",
	"compile":               "awsname document iam kube pki problem resolve revision spec systemd userdata versions",
	"cri":                   "revision",
	"document":              "problem",
	"encryption":            "revision versions",
	"etcd":                  "revision",
	"iam":                   "problem",
	"importer":              "document importer/awsauth importer/draft importer/eksctl importer/karpenter importer/kops importer/source importer/talos problem",
	"importer/awsauth":      "document iam importer/draft importer/source",
	"importer/draft":        "document iam importer/source revision versions",
	"importer/eksctl":       "document importer/awsauth importer/draft importer/source importer/userdata",
	"importer/karpenter":    "importer/draft importer/source importer/userdata",
	"importer/kops":         "document importer/awsauth importer/draft importer/source importer/userdata systemd",
	"importer/source":       "document problem",
	"importer/talos":        "document importer/draft importer/source revision",
	"importer/userdata":     "importer/draft importer/multipart importer/source",
	"join":                  "awsapi awsname depot kube pki revision",
	"kube":                  "retry revision",
	"pki":                   "atomicfile",
	"plan":                  "revision",
	"provider":              "artifact kube plan revision userdata versions",
	"provider/local":        "artifact process provider retry revision spec",
	"provider/ssh":          "artifact process provider remote revision spec",
	"provider/aws":          "artifact awsapi awsname depot plan problem process provider provider/aws/template remote retry revision spec userdata versions",
	"provider/aws/template": "awsname iam plan problem provider revision spec userdata",
	"remote":                "provider revision spec",
	"rehearsal":             "artifact cluster iam plan problem resolve retry revision spec state systemd versions",
	"render":                "compile revision",
	"resolve":               "awsvalue document problem revision spec systemd",
	"revision":              "systemd versions",
	"rollout":               "kube retry revision",
	"smoke":                 "kube retry revision",
	"spec":                  "awsname document iam problem revision systemd versions",
	"state":                 "atomicfile awsname backup bucket kube pki retry revision versions",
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

func TestPackagesImportOnlyWhatTheyMay(t *testing.T) {
	found := imports(t)
	for name, list := range found {
		for _, imported := range list {
			if !slices.Contains(strings.Fields(allowed[name]), imported) {
				t.Errorf("%s imports %s; undo that, or add it to the list if the layers still hold", name, imported)
			}
		}
	}
	for name := range allowed {
		if _, exists := found[name]; !exists {
			t.Errorf("%s is listed, but there is no such package", name)
		}
	}
}

// A node knows Revisions alone, so that the spec can change without it.
func TestTheAgentReachesNeitherSpecNorCompile(t *testing.T) {
	found := imports(t)
	var visit func(trail []string)
	visit = func(trail []string) {
		for _, imported := range found[trail[len(trail)-1]] {
			if imported == "spec" || imported == "compile" {
				t.Errorf("%s imports %s", strings.Join(trail, " imports "), imported)
			} else if !slices.Contains(trail, imported) {
				visit(append(slices.Clone(trail), imported))
			}
		}
	}
	for name := range found {
		if name == "agent" || strings.HasPrefix(name, "agent/") {
			visit([]string{name})
		}
	}
}
