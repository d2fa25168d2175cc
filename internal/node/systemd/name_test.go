package systemd_test

import (
	"strings"
	"testing"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/node/systemd"
)

func TestUnitNamesFollowSystemd(t *testing.T) {
	for _, c := range []struct{ name, want string }{
		{"a.b-c_d:e.service", ""},
		{"getty@.service", ""},
		{"getty@tty1.service", ""},
		{`mnt-shared\x2ddata.mount`, ""},
		{"monitor", `"monitor" does not end in a unit type; use one of .service, .socket, .timer, .path, .mount, .automount, .swap, .target, .slice, .device`},
		{"my app.service", `"my app.service" is not a unit name; use only letters, digits and : _ . \ - @`},
		{"@a.service", `"@a.service" is not a unit name; use only letters, digits and : _ . \ - @`},
		{"a@b.mount", "a mount unit cannot be a template or an instance"},
		{strings.Repeat("a", 248) + ".service", "a unit name has at most 255 characters"},
	} {
		problemtest.ExpectError(t, systemd.CheckName(c.name), c.want)
	}
}

func TestMountsAreNamedAfterTheirEscapedPath(t *testing.T) {
	for where, want := range map[string]string{
		"/mnt/shared-data": `mnt-shared\x2ddata.mount`,
		"/mnt//a b/":       `mnt-a\x20b.mount`,
		"/.cache":          `\x2ecache.mount`,
		"/mnt/é":           `mnt-\xc3\xa9.mount`,
	} {
		problemtest.Equal(t, systemd.MountName(where), want)
	}
}

func TestDropInsReachTheirFamilyAlone(t *testing.T) {
	for _, c := range []struct {
		family, member string
		want           bool
	}{
		{"getty@.service", "getty@tty1.service", true},
		{"getty@.service", "getty@tty1.timer", false},
		{"app-.service", "app-web.service", true},
		{"app.service", "app-web.service", false},
		{"service", "app.service", true},
	} {
		if got := systemd.InFamily(c.family, c.member); got != c.want {
			t.Errorf("InFamily(%s, %s) = %t", c.family, c.member, got)
		}
	}
}
