package agent

import (
	"slices"
	"testing"
	"testing/fstest"

	"slipway/internal/node/revision"
)

func TestOverridesAreTheFilesOfOthersForOurUnits(t *testing.T) {
	r := &revision.Revision{
		Units: []revision.Unit{{Name: "app.service"}, {Name: "kubelet.service"}, {Name: "theirs.service"}},
		Files: []revision.File{{Path: "/etc/systemd/system/app.service"}, {Path: "/etc/systemd/system/app.service.d/ours.conf"},
			{Path: "/usr/local/lib/systemd/system/kubelet.service"}},
	}
	root := fstest.MapFS{
		"etc/systemd/system/app.service":                 {},
		"etc/systemd/system/app.service.d/ours.conf":     {},
		"etc/systemd/system/app.service.d/override.conf": {},
		"etc/systemd/system/app.service.d/notes.txt":     {},
		"etc/systemd/system/kubelet.service":             {},
		"run/systemd/system/kubelet.service.d/now.conf":  {},
		"etc/systemd/system/theirs.service":              {},
		"etc/systemd/system/other.service.d/a.conf":      {},
	}
	want := []string{"/etc/systemd/system/app.service.d/override.conf", "/etc/systemd/system/kubelet.service",
		"/run/systemd/system/kubelet.service.d/now.conf"}
	if got := overrides(root, r); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	r.Hosted = true
	if got := overrides(root, r); !slices.Equal(got, want[:1]) {
		t.Errorf("on EKS: got %q, want %q", got, want[:1])
	}
}
