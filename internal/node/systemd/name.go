// Package systemd holds systemd's rules for unit names and unit files.
package systemd

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"
)

// Types are the unit types that can have a unit file.
var Types = []string{"service", "socket", "timer", "path", "mount", "automount", "swap", "target", "slice", "device"}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9:_.\\-]+(@[A-Za-z0-9:_.\\@-]*)?$`)

// CheckName says why name is no valid unit name.
func CheckName(name string) error {
	const maxLength = 255
	stem, kind := split(name)
	switch {
	case !slices.Contains(Types, kind):
		return fmt.Errorf("%q does not end in a unit type; use one of .%s", name, strings.Join(Types, ", ."))
	case !namePattern.MatchString(stem):
		return fmt.Errorf(`%q is not a unit name; use only letters, digits and : _ . \ - @`, name)
	case len(name) > maxLength:
		return errors.New("a unit name has at most 255 characters")
	case strings.Contains(stem, "@") && (kind == "mount" || kind == "automount" || kind == "slice"):
		return fmt.Errorf("a %s unit cannot be a template or an instance", kind)
	}
	return nil
}

func split(name string) (stem, kind string) {
	suffix := path.Ext(name)
	return strings.TrimSuffix(name, suffix), strings.TrimPrefix(suffix, ".")
}

// Type returns a unit's type, such as "service".
func Type(name string) string {
	_, kind := split(name)
	return kind
}

// isTemplate reports whether name is like getty@.service.
func isTemplate(name string) bool {
	stem, _ := split(name)
	return stem != "" && strings.Index(stem, "@") == len(stem)-1
}

// Template returns the template of an instance, or "" for any other name.
func Template(name string) string {
	stem, kind := split(name)
	if prefix, instance, _ := strings.Cut(stem, "@"); instance != "" {
		return prefix + "@." + kind
	}
	return ""
}

// Instance returns the name of one instance of a template.
func Instance(template, instance string) string {
	return strings.Replace(template, "@", "@"+instance, 1)
}

// IsFamily reports whether drop-ins under name serve many units: it is a
// template, a prefix such as foo-.service, or a bare type.
func IsFamily(name string) bool {
	stem, _ := split(name)
	return slices.Contains(Types, name) || isTemplate(name) || (strings.HasSuffix(stem, "-") && stem != "-")
}

// InFamily reports whether the unit called member reads the family's drop-ins.
func InFamily(family, member string) bool {
	stem, kind := split(family)
	return family == Type(member) || (IsFamily(family) && kind == Type(member) && strings.HasPrefix(member, stem))
}

// MountName returns the only name that systemd accepts for a mount at where.
func MountName(where string) string {
	return unit.UnitNamePathEscape(path.Clean(where)) + ".mount"
}

// Literal keeps systemd from expanding % specifiers in a setting's value.
func Literal(value string) string {
	return strings.ReplaceAll(value, "%", "%%")
}
