package revision

import (
	"bytes"
	"compress/gzip"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/node/paths"
)

func sample(changes ...func(*Revision)) *Revision {
	r := &Revision{Pool: "workers", Packages: []string{"a", "b"}, Images: []string{"x", "y"}, Sysctls: map[string]string{"vm.a": "1"},
		Files: []File{
			{Path: "/etc/api", Content: []byte("policy"), Restart: []string{"api"}},
			{Path: "/etc/app", Content: []byte("1"), Restart: []string{"app.service"}},
			{Path: "/etc/token", Content: []byte("first-token"), Secret: true, Stamp: "v1"}},
		Units:      []Unit{{"app.service", On}, {"job.service", Triggered}},
		Components: []Component{{Name: "api", Image: "api:1"}},
		Hooks:      []Hook{{Name: "one", Run: Once, Digest: "1"}, {Name: "two", Run: FirstBoot, Digest: "1"}}}
	for _, change := range changes {
		change(r)
	}
	r.Seal()
	return r
}

func TestIDChangesExactlyWithWhatMatters(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Revision)
		same   bool
	}{
		"sealed twice":                {(*Revision).Seal, true},
		"order of files and units":    {func(r *Revision) { slices.Reverse(r.Files); slices.Reverse(r.Units) }, true},
		"repeated packages, images":   {func(r *Revision) { r.Packages, r.Images = []string{"b", "a", "b"}, []string{"y", "x", "x"} }, true},
		"content behind a stamp":      {func(r *Revision) { r.Files[2].Content = nil }, true},
		"a stamp":                     {func(r *Revision) { r.Files[2].Stamp = "v2" }, false},
		"content":                     {func(r *Revision) { r.Files[1].Content = nil }, false},
		"a mode":                      {func(r *Revision) { r.Files[1].Mode = 0o400 }, false},
		"the order in which hooks go": {func(r *Revision) { slices.Reverse(r.Hooks) }, false},
	} {
		if same := sample(c.change).ID == sample().ID; same != c.same {
			t.Errorf("%s: the ID is the same: %t, want %t", name, same, c.same)
		}
	}
}

func TestInheritKeepsStampedContentAndManifestsThatFit(t *testing.T) {
	old := sample()
	old.Files = append(old.Files, File{Path: paths.ManifestPath("api"), Generated: true, Restart: []string{"api"}})
	for name, c := range map[string]struct {
		change   func(*Revision)
		token    string
		manifest bool
	}{
		"an ignored new value": {func(r *Revision) { r.Files[2].Content = []byte("second") }, "first-token", true},
		"a rotation":           {func(r *Revision) { r.Files[2].Content, r.Files[2].Stamp = []byte("second"), "v2" }, "second", true},
		"the component's file": {func(r *Revision) { r.Files[0].Content = nil }, "first-token", false},
		"its image":            {func(r *Revision) { r.Components[0].Image = "api:2" }, "first-token", false},
		"its removal":          {func(r *Revision) { r.Components = nil }, "first-token", false},
	} {
		next := sample(c.change)
		heir := next.Inherit(old)
		token, _ := heir.File("/etc/token")
		if _, manifest := heir.File(paths.ManifestPath("api")); string(token.Content) != c.token || manifest != c.manifest || !cmp.Equal(next, sample(c.change)) {
			t.Errorf("%s: got %s and a manifest: %t; want %s, %t and the receiver untouched", name, token.Content, manifest, c.token, c.manifest)
		}
	}
}

func TestRedactedLeavesOutSecretsAlone(t *testing.T) {
	r := sample()
	if diff := cmp.Diff(sample(func(r *Revision) { r.Files[2].Content = nil }), r.Redacted()); diff != "" || !cmp.Equal(r, sample()) {
		t.Errorf("want the receiver untouched, and (-want +got):\n%s", diff)
	}
}

func TestPackedRevisionReadsBackUnlessCutOff(t *testing.T) {
	packed, err := sample().Pack()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Unpack(packed); err != nil || !cmp.Equal(got, sample()) {
		t.Errorf("got %+v, %v", got, err)
	}
	for size := range packed {
		if _, err := Unpack(packed[:size]); err == nil {
			t.Errorf("%d of %d bytes were taken for a Revision", size, len(packed))
		}
	}
}

func TestNewerRevisionIsRefused(t *testing.T) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write([]byte(`{"format": 2, "files": {}}`))
	zipper.Close()
	const want = "the Revision has format 2, but this Slipway reads up to 1; use a newer Slipway"
	if _, err := Unpack(packed.Bytes()); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
