package spec

import (
	"slices"
	"strings"

	"slipway/internal/config/problem"
	"slipway/internal/node/systemd"
)

// Unit is a systemd unit, or additions to one that the node has.
type Unit struct {
	At   problem.Place `json:"-"`
	Name string        `json:"name" doc:"The unit's name, with its type."`
	Body
	Enable  *bool    `json:"enable,omitempty" doc:"Enable and start it, or disable and stop it. Default: true if its file, or its template's, has [Install]."`
	Mask    *bool    `json:"mask,omitempty" doc:"Stop it and keep it from starting."`
	DropIns []DropIn `json:"dropIns,omitempty" doc:"Files for NAME.d."`
}

// DropIn adds to or overrides a unit's settings.
type DropIn struct {
	At   problem.Place `json:"-"`
	Name string        `json:"name" doc:"The file's name, ending in .conf."`
	Body
}

// IsMasked reports whether the unit is to be masked.
func (u Unit) IsMasked() bool { return u.Mask != nil && *u.Mask }

func (u Unit) key() string          { return u.Name }
func (u Unit) place() problem.Place { return u.At }

// Validate checks a unit that was found in a directory.
func (u *Unit) Validate(problems *problem.List) { u.validate(problems) }

func (u *Unit) validate(problems *problem.List) {
	if isWholeType := slices.Contains(systemd.Types, u.Name) && !u.IsSet(); !isWholeType {
		checkUnitName(u.Name, u.At.Field("name"), problems)
	}
	switch {
	case u.IsMasked() && (u.IsSet() || (u.Enable != nil && *u.Enable)):
		problems.Errorf(u.At.Field("mask"), "a masked unit can have no content and cannot be enabled; keep one")
	case u.IsSet():
		u.check(u.At, problems)
	}
	checkEach(u.DropIns, "drop-in", "name", problems)
}

func (d DropIn) key() string          { return d.Name }
func (d DropIn) place() problem.Place { return d.At }

func (d *DropIn) validate(problems *problem.List) {
	checkEntryName(d.Name, d.At.Field("name"), problems)
	if !strings.HasSuffix(d.Name, ".conf") {
		problems.Errorf(d.At.Field("name"), "systemd would ignore %q; end the name in .conf", d.Name)
	}
	d.check(d.At, problems)
}

func checkUnitName(name string, at problem.Place, problems *problem.List) {
	if !required(name, at, problems) {
		return
	}
	if err := systemd.CheckName(name); err != nil {
		problems.Unreadablef(at, "%v", err)
	} else if hasAnyPrefix(name, "slipway-agent.", "slipway-api.", "slipway-first-boot.") {
		problems.Unreadablef(at, "%s is Slipway's own and cannot be changed", name)
	}
}

// IsOff reports whether the unit is masked or disabled.
func (u Unit) IsOff() bool { return u.IsMasked() || (u.Enable != nil && !*u.Enable) }
