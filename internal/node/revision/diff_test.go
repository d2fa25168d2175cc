package revision

import (
	"fmt"
	"strings"
	"testing"
)

func summary(c Change) string {
	var words []string
	add := func(verb string, names ...string) {
		for _, name := range names {
			words = append(words, verb+" "+name)
		}
	}
	for _, file := range c.Files {
		add("file", file.Path)
	}
	add("start", c.Start...)
	add("stop", c.Stop...)
	add("release", c.Release...)
	add("restart", c.Restart...)
	add("install", c.Packages...)
	for _, s := range c.Sysctls {
		add("sysctl", fmt.Sprintf("%s %s>%s", s.Key, s.Old, s.New))
	}
	for _, hook := range c.Hooks {
		add("hook", hook.Name)
	}
	if c.Reboot {
		words = append(words, "reboot")
	}
	return strings.Join(words, ", ")
}

func TestDiffIsTheLeastWork(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Revision, *Facts)
		want   string
	}{
		"nothing":            {func(*Revision, *Facts) {}, ""},
		"a unit's file":      {func(r *Revision, _ *Facts) { r.Files[1].Mode = 0o600 }, "file /etc/app, restart app.service"},
		"a component's file": {func(r *Revision, _ *Facts) { r.Files = r.Files[1:] }, "file /etc/api, restart api"},
		"an image":           {func(r *Revision, _ *Facts) { r.Components[0].Image = "api:2" }, "restart api"},
		"an ignored value":   {func(r *Revision, _ *Facts) { r.Files[2].Content = []byte("other") }, ""},
		"a rotation":         {func(r *Revision, _ *Facts) { r.Files[2].Stamp = "v2" }, "file /etc/token"},
		"a boot-only file":   {func(r *Revision, _ *Facts) { r.Files = append(r.Files, File{Path: "/boot/x", Reboot: true}) }, "file /boot/x, reboot"},
		"a slice's file":     {func(r *Revision, _ *Facts) { r.Files = append(r.Files, File{Path: "/x", Restart: []string{"a.slice"}}) }, "file /x"},
		"a unit goes off":    {func(r *Revision, _ *Facts) { r.Units[0].State, r.Files[1].Content = Off, nil }, "file /etc/app, stop app.service"},
		"on to triggered":    {func(r *Revision, _ *Facts) { r.Units[0].State = Triggered }, "stop app.service"},
		"triggered to on":    {func(r *Revision, _ *Facts) { r.Units[1].State = On }, "start job.service"},
		"a unit leaves":      {func(r *Revision, _ *Facts) { r.Units, r.Files[1].Content = r.Units[1:], nil }, "file /etc/app, release app.service"},
		"packages":           {func(r *Revision, _ *Facts) { r.Packages = []string{"b", "c"} }, "install c"},
		"sysctls":            {func(r *Revision, _ *Facts) { r.Sysctls = map[string]string{"vm.b": "2"} }, "sysctl vm.a 1>, sysctl vm.b >2"},
		"hooks":              {func(r *Revision, _ *Facts) { r.Hooks[0].Digest, r.Hooks[1].Digest = "2", "2" }, "hook one"},
		"a hand edit":        {func(_ *Revision, f *Facts) { f.Edited = map[string]Found{"/etc/app": {}} }, "file /etc/app, restart app.service"},
		"a stopped unit":     {func(_ *Revision, f *Facts) { f.Drifted = []string{"app.service"} }, "start app.service"},
		"a strayed sysctl":   {func(_ *Revision, f *Facts) { f.Sysctls = map[string]string{"vm.a": "9"} }, "sysctl vm.a 9>1"},
		"a failed first boot": {func(_ *Revision, f *Facts) { *f = Facts{Stale: []string{"api"}} },
			"start app.service, restart api, install a, install b, hook one, hook two"},
	} {
		facts := Facts{Joined: true, HooksRun: map[string][]string{"one": {"1"}, "two": {"1"}}}
		next := sample(func(r *Revision) { c.change(r, &facts) })
		if change := Diff(sample(), next, facts); summary(change) != c.want || change.IsEmpty() != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, summary(change), c.want)
		}
	}
}
