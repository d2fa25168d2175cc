package cli

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"slipway/internal/cluster"
	"slipway/internal/cluster/plan"
	"slipway/test/released"
)

func TestReleasedExamplesAreValid(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) { examplesAreValid(t, files.Path("examples")) })
}

func TestReleasedCommandsAndFlagsExist(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		for line := range strings.Lines(string(files.Read(t, "commands.txt"))) {
			words := strings.Fields(line)
			firstFlag := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") })
			command, rest, err := (&app{}).root().Find(words[1:firstFlag])
			if err != nil || len(rest) > 0 {
				t.Errorf("%s is gone", strings.Join(words[:firstFlag], " "))
				continue
			}
			command.InitDefaultHelpFlag()
			command.InitDefaultVersionFlag()
			for _, flag := range words[firstFlag:] {
				if err := command.ParseFlags([]string{flag, "1"}); err != nil && strings.HasPrefix(err.Error(), "unknown") {
					t.Errorf("%s: %v", command.CommandPath(), err)
				}
			}
		}
	})
}

func TestReleasedOutputKeepsItsFields(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		for name, printed := range map[string]any{
			"output/plan.json":   &plan.Plan{},
			"output/status.json": &cluster.Status{},
			"output/list.json":   &listOutput{},
			"output/addons.json": &addonsOutput{},
		} {
			stored := files.Read(t, name)
			if err := json.Unmarshal(stored, printed); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			released.KeepsAll(t, stored, printed)
		}
	})
}

func TestReleasedReviewedPlanOpensWhole(t *testing.T) {
	released.EachWith(t, "reviewed.json", func(t *testing.T, files released.Files) {
		saved, err := readPlan(files.Path("reviewed.json"))
		if err != nil {
			t.Fatal(err)
		}
		released.KeepsAll(t, files.Read(t, "reviewed.json"), saved)
	})
}
