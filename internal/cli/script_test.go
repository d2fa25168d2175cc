package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"slipway": func() { os.Exit(Main()) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: isolate, RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"isjson": isJSON}})
}

// isolate leaves a script slipway and its own fakes to run, and nothing of the user's to read.
func isolate(env *testscript.Env) error {
	slipwayDir := filepath.SplitList(env.Getenv("PATH"))[0]
	env.Setenv("PATH", slipwayDir+string(filepath.ListSeparator)+filepath.Join(env.WorkDir, "fakes"))
	env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
	env.Setenv("SLIPWAY_HOME", filepath.Join(env.WorkDir, "state"))
	env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	return nil
}

func isJSON(ts *testscript.TestScript, negated bool, files []string) {
	if json.Valid([]byte(ts.ReadFile(files[0]))) == negated {
		ts.Fatalf("%s is JSON: %t", strings.Join(files, " "), negated)
	}
}
