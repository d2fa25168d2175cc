package store

import (
	"os"
	"slices"
	"testing"

	"slipway/internal/agent/records"
	"slipway/internal/node/paths"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

func TestTheStoreKeepsOneVersionBeforeTheOneInForce(t *testing.T) {
	root := records.Root(t.TempDir())
	filesOf := map[string][]string{}
	for _, name := range []string{"1.33.9", "1.33.10", "1.34.3", "1.34.4"} {
		version, _ := versions.Parse(name)
		filesOf[name] = []string{paths.BinaryPath(name, "kubelet")}
		for _, image := range version.Images() {
			filesOf[name] = append(filesOf[name], paths.ImagePath(image))
		}
		for _, file := range filesOf[name] {
			if err := root.WriteFile(file, nil, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	removed, err := Store{root}.Prune(&revision.Revision{ID: "r", Kubernetes: "1.34.3"})
	if err != nil || !slices.Contains(removed, "registry.k8s.io/kube-proxy:v1.33.9") {
		t.Fatalf("removed %q: %v", removed, err)
	}
	kept := slices.Concat(filesOf["1.33.10"], filesOf["1.34.3"], filesOf["1.34.4"])
	for _, file := range slices.Concat(kept, filesOf["1.33.9"]) {
		if _, err := os.Stat(root.Path(file)); (err == nil) != slices.Contains(kept, file) {
			t.Errorf("%s: kept is %t", file, err == nil)
		}
	}
}
