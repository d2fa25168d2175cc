package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandsHelpHasAnExampleThatParses(t *testing.T) {
	var visit func(c *cobra.Command)
	visit = func(c *cobra.Command) {
		if c.Hidden {
			return
		}
		if c.Short == "" || !strings.Contains(c.UsageString(), "Examples:") || !strings.Contains(c.Example, c.CommandPath()) {
			t.Errorf("%s lacks a summary or an example of itself", c.CommandPath())
		}
		for line := range strings.Lines(c.Example) {
			if err := parseExample(line); err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(line), err)
			}
		}
		for _, child := range c.Commands() {
			visit(child)
		}
	}
	visit((&app{}).root())
}

// parseExample checks the flags and arguments in a shell line, and runs nothing.
func parseExample(line string) error {
	_, line, _ = strings.Cut(line, "slipway ")
	if end := strings.IndexAny(line, "|>"); end >= 0 {
		line = line[:end]
	}
	c, args, err := (&app{}).root().Find(strings.Fields(line))
	if err != nil {
		return err
	}
	if err := c.ParseFlags(args); err != nil {
		return err
	}
	return c.ValidateArgs(c.Flags().Args())
}
