package draft

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"slipway/internal/config/importer/source"
)

// Free returns name, or name with the first number that makes it one that is not taken.
func Free(name string, taken func(string) bool) string {
	free := name
	for i := 2; taken(free); i++ {
		free = fmt.Sprintf("%s-%d", name, i)
	}
	return free
}

var (
	accents    = regexp.MustCompile(`\pM`)
	notInName  = regexp.MustCompile(`[^a-z0-9]+`)
	notInEntry = regexp.MustCompile(`[^A-Za-z0-9._-]+`)
)

func shortName(text string, longest int) string {
	plain := accents.ReplaceAllString(norm.NFKD.String(text), "")
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(plain), "-"), "-")
	return strings.TrimRight(name[:min(len(name), longest)], "-")
}

// EntryName returns the nearest valid name for a hook, a part or a component's file.
func EntryName(text string) string {
	name := strings.TrimLeft(notInEntry.ReplaceAllString(text, "-"), ".-")
	return cmp.Or(name[:min(len(name), 90)], "unnamed")
}

// Name names the cluster after the first label of the source's name.
func (d *Draft) Name(f *source.Field) {
	label, _, _ := strings.Cut(f.Text(), ".")
	name := Of(shortName(label, 30), f)
	if name.String() != f.Text() {
		name.Noted("the cluster is named " + name.String() + ", since a name is at most 30 lower-case letters, digits and dashes")
	}
	d.root.At("metadata").Set("name", name)
}
