package source

import (
	"slices"

	"slipway/internal/config/document"
)

// Remove takes a field out of its document, as a patch does. No reader sees it, and no note names it.
func (f *Field) Remove() {
	if f != nil {
		f.value, f.children = document.Value{Key: f.value.Key}, nil
	}
}

// Nest makes f a document that holds only value, at a path. A nil key stands for a list.
func (f *Field) Nest(value *Field, keys []*string) {
	inner := value
	for _, key := range slices.Backward(keys) {
		outer := &Field{At: value.At, file: f.file, children: []*Field{inner}, value: document.Value{Shape: document.List}}
		if key != nil {
			outer.value.Shape, inner.value.Key = document.Mapping, *key
		}
		inner = outer
	}
	f.value, f.children = inner.value, inner.children
}
