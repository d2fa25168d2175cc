package migrate

import (
	"maps"
	"slices"
	"strings"

	"slipway/internal/node/kubeobj"
)

// An agent makes a manifest again when the config of its component changes. So a comment in that
// config mends a manifest that an earlier agent made wrong, as a step of a plan.

// FlagOrderNote is migration 5. It names the flags whose values the agent of 0.1 sorted; "" if there are none.
func FlagOrderNote(flags map[string][]string) string {
	asSorted := func(a, b string) int { return strings.Compare(kubeobj.EscapeVariables(a), kubeobj.EscapeVariables(b)) }
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(flags)), func(name string) bool { return slices.IsSortedFunc(flags[name], asSorted) })
	if len(names) == 0 {
		return ""
	}
	return "# These flags keep the order of their values: " + strings.Join(names, ", ") + "\n"
}

// EtcdNote is migration 6.
const EtcdNote = "# This member does not start without its data.\n"
