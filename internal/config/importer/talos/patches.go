package talos

import (
	"slices"
	"strconv"
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/importer/source"
)

// isOperation reports whether a document is one step of a JSON patch (RFC 6902) to a machine config.
func isOperation(doc *source.Field) bool {
	path := doc.Get("path")
	return doc.Get("op") != nil && path.Shape() == document.Single && (strings.HasPrefix(path.Text(), "/machine") || strings.HasPrefix(path.Text(), "/cluster"))
}

// applyPatches carries the removals out on the documents before them, and turns each other operation into a merge patch.
func applyPatches(docs []*source.Field) {
	for i, doc := range docs {
		if !isOperation(doc) {
			applyDeletions(doc, docs[:i])
			continue
		}
		op, value, steps := doc.Get("op"), doc.Get("value"), strings.Split(doc.Get("path").Text(), "/")[1:]
		for j := range steps {
			steps[j] = strings.NewReplacer("~1", "/", "~0", "~").Replace(steps[j])
		}
		if !op.Is("add", "replace", "remove") {
			doc.Refuse("import reads only the operations add, replace and remove")
			continue
		}
		// Adding to a list inserts. All else takes the place of what is there.
		if !op.Is("add") || !isIndex(steps[len(steps)-1]) {
			for _, earlier := range docs[:i] {
				follow(earlier, steps).Remove()
			}
		}
		if op.Is("remove") || value == nil {
			doc.Remove()
			continue
		}
		keys := make([]*string, len(steps))
		for j := range steps {
			if !isIndex(steps[j]) {
				keys[j] = &steps[j]
			}
		}
		doc.Nest(value, keys)
	}
}

func isIndex(step string) bool {
	return step == "-" || (step != "" && strings.Trim(step, "0123456789") == "")
}

func follow(f *source.Field, steps []string) *source.Field {
	for _, step := range steps {
		switch i, err := strconv.Atoi(step); {
		case f.Shape() == document.Mapping:
			f = f.Key(step)
		case f.Shape() == document.List && err == nil && i >= 0 && i < len(f.Items()):
			f = f.Items()[i]
		default:
			return nil
		}
	}
	return f
}

// applyDeletions follows a merge patch down, beside the same places of the earlier documents, and carries each $patch: delete out.
func applyDeletions(patch *source.Field, earlier []*source.Field) {
	if patch.Shape() != document.Mapping {
		return
	}
	if kind := patch.Get("kind"); kind.Shape() == document.Single && patch.Get("apiVersion") != nil {
		earlier = slices.DeleteFunc(slices.Clone(earlier), func(doc *source.Field) bool { return !agrees(doc, patch, "kind", "name") })
	}
	if patch.Key("$patch").Is("delete") {
		for _, f := range append(earlier, patch) {
			f.Remove()
		}
		return
	}
	for _, entry := range patch.Entries() {
		var same []*source.Field
		for _, f := range earlier {
			same = append(same, follow(f, []string{entry.Name()}))
		}
		if entry.Shape() == document.List {
			deleteItems(entry, same)
		} else {
			applyDeletions(entry, same)
		}
	}
}

// deleteItems removes, for each item with $patch: delete, those that have its other fields.
func deleteItems(list *source.Field, earlier []*source.Field) {
	for _, item := range list.Items() {
		if !follow(item, []string{"$patch"}).Is("delete") {
			continue
		}
		item.Key("$patch").Remove()
		var keys []string
		for _, entry := range item.Entries() {
			keys = append(keys, entry.Name())
		}
		for _, old := range earlier {
			for i := 0; old.Shape() == document.List && i < len(old.Items()); i++ {
				if candidate := old.Items()[i]; agrees(candidate, item, keys...) {
					candidate.Remove()
					break
				}
			}
		}
		item.Remove()
	}
}

func agrees(f, with *source.Field, keys ...string) bool {
	return f.Shape() == document.Mapping && !slices.ContainsFunc(keys, func(key string) bool {
		wanted := with.Key(key)
		return wanted.Shape() == document.Single && !f.Key(key).Is(wanted.Text())
	})
}
