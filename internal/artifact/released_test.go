package artifact

import (
	"testing"

	"slipway/test/released"
)

// The fixture is the index alone, as the rest of a bundle is upstream's programs.
func TestReleasedBundleOpensWhole(t *testing.T) {
	released.Each(t, func(t *testing.T, files released.Files) {
		bundle, err := Open(t.Context(), files.Path("bundle"))
		if err != nil {
			t.Fatal(err)
		}
		released.KeepsAll(t, files.Read(t, "bundle/bundle.json"), bundle.index)
	})
}
