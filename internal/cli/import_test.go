package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestImportedSpecsValidate(t *testing.T) {
	t.Setenv("SLIPWAY_BUNDLE", "")
	files, _ := filepath.Glob("../config/importer/testdata/*.spec")
	if len(files) == 0 {
		t.Fatal("the importer has no golden specs")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			err = validateText(t.Context(), text)
		}
		if err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}
