package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"slipway/internal/config/document"
)

// Carry marks the field, with all that is in it, as carried over. The draft does
// so for the values that it ends up with. A reader does so only for a field that
// has no value of its own there: a kind, a reference, or what Slipway does anyway.
func (f *Field) Carry() {
	if f != nil {
		f.carried = true
	}
}

// CarryIf is Carry for a field that agrees with what Slipway does anyway.
func (f *Field) CarryIf(words ...string) {
	if f.Is(words...) {
		f.Carry()
	}
}

// Moot is the reason for a field that does not matter to a new cluster. All such share one note.
const Moot = "it does not matter to the new cluster"

// Needed makes a reason that of a field without which workloads may not run. Its note is among the first.
func Needed(reason string) string { return todoMark + reason }

// Because gives the reason for what is not carried over of the field. The first one given stays.
func (f *Field) Because(reason string) {
	if f != nil && f.reason == "" {
		f.reason = reason
	}
}

// MootIf is for a field that is switched off, or says what is so anyway.
func (f *Field) MootIf(words ...string) {
	if f.Is(words...) {
		f.Because(Moot)
	}
}

// MootIfEmpty is for a mapping that only says that something is there.
func (f *Field) MootIfEmpty() {
	if f.Shape() == document.Mapping && len(f.children) == 0 {
		f.Because(Moot)
	}
}

// Reasons maps paths, separated by spaces, to the reason that they share.
type Reasons map[string]string

// Explain gives reasons for fields below f.
func (f *Field) Explain(reasons Reasons) {
	for paths, reason := range reasons {
		for path := range strings.FieldsSeq(paths) {
			found := f
			for key := range strings.SplitSeq(path, ".") {
				if found.Shape() != document.Mapping {
					found = nil
				}
				found = found.Key(key)
			}
			found.Because(reason)
		}
	}
}

// Refuse lists the field even if it is carried over to some other place.
func (f *Field) Refuse(reason string) {
	if f != nil && !f.refused {
		f.refused, f.reason = true, reason
	}
}

// Errorf makes the import fail.
func (f *Field) Errorf(format string, args ...any) {
	f.file.input.Problems.Unreadablef(f.At, format, args...)
}

type loss struct {
	field  *Field
	reason string
}

// losses gives one for a whole field if all of it is lost for one reason.
func (f *Field) losses(reason string, carried bool) (losses []loss, isWhole bool) {
	reason, carried = cmp.Or(f.reason, reason), carried || f.carried
	switch {
	case f.refused:
		return []loss{{f, reason}}, true
	case len(f.children) > 0:
	case f.Shape() == document.Null, f.Shape() == document.List && (f.reason == "" || strings.HasPrefix(f.reason, todoMark)):
		return nil, true // It says nothing.
	case carried:
		return nil, false
	default:
		return []loss{{f, reason}}, true
	}
	isWhole = true
	for _, child := range f.children {
		inner, whole := child.losses(reason, carried)
		losses, isWhole = append(losses, inner...), isWhole && whole
	}
	if len(losses) == 1 && losses[0].field.reason != "" {
		return losses, isWhole // The field that has the reason says more than the block around it.
	}
	if isWhole && len(losses) > 0 && !slices.ContainsFunc(losses, func(l loss) bool { return l.reason != losses[0].reason }) {
		return []loss{{f, losses[0].reason}}, true
	}
	return losses, isWhole
}

// Overridden is the reason for a field whose place another one took.
func Overridden(by *Field) string {
	return fmt.Sprintf("the value at %s takes its place", by.At)
}
