package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"slipway/internal/cli/progress"
	"slipway/internal/config"
	"slipway/internal/config/problem"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/spec"
)

func TestEveryExampleIsValid(t *testing.T) { examplesAreValid(t, "../../examples") }

func examplesAreValid(t *testing.T, dir string) {
	t.Setenv("SLIPWAY_BUNDLE", "")
	examples, _ := filepath.Glob(filepath.Join(dir, "*.yaml"))
	if len(examples) == 0 {
		t.Fatal("there are no examples")
	}
	for _, example := range examples {
		t.Run(filepath.Base(example), func(t *testing.T) {
			var problems problem.List
			if input := spec.Load([]string{example}, nil, &problems); input != nil {
				_, _ = config.Offline(t.Context(), input, &problems) // It returns the list's own error.
			}
			problemtest.ExpectError(t, problems.Err(), "")
		})
	}
}

func TestTheStartersCommentedFieldsAreValid(t *testing.T) {
	var problems problem.List
	spec.Load([]string{"-"}, strings.NewReader(regexp.MustCompile(`(?m)^  # `).ReplaceAllString(starter, "  ")), &problems)
	problemtest.Expect(t, &problems, "")
}

func TestTheTeamsExampleIsValidAndItsWorkflowParses(t *testing.T) {
	t.Setenv("SLIPWAY_BUNDLE", "")
	t.Chdir("../../examples/team")
	workflow, err := os.ReadFile("workflow.yml")
	commands := regexp.MustCompile(`run: slipway (.*)`).FindAllStringSubmatch(string(workflow), -1)
	if err != nil || len(commands) < 3 {
		t.Fatalf("the workflow has %d commands: %v", len(commands), err)
	}
	for _, command := range commands {
		err := parseExample(command[0])
		if args := strings.Fields(command[1]); args[0] == "validate" {
			root := (&app{board: progress.New(os.Stderr)}).root()
			root.SetArgs(args)
			err = root.ExecuteContext(t.Context())
		}
		if err != nil {
			t.Errorf("%s: %v", command[0], err)
		}
	}
}
