package spec

import (
	"regexp"
	"slices"
	"strings"

	"slipway/internal/problem"
	"slipway/internal/systemd"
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

// Mount is a file system on a node.
type Mount struct {
	At      problem.Place `json:"-"`
	Path    string        `json:"path" doc:"Where it is mounted."`
	EFS     string        `json:"efs,omitempty" doc:"An EFS file system's id or DNS name, mounted as NFS 4.1."`
	Region  string        `json:"region,omitempty" doc:"The region of an EFS id. Default: the provider's."`
	What    string        `json:"what,omitempty" doc:"The device, directory or export to mount."`
	Type    string        `json:"type,omitempty" doc:"The file system type."`
	Options Values        `json:"options,omitempty" doc:"Mount options, as a list or comma-separated. For EFS they are added to the recommended ones."`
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

func (m Mount) key() string          { return m.Path }
func (m Mount) place() problem.Place { return m.At }

var (
	efsPattern    = regexp.MustCompile(`^fs-([0-9a-f]{8}|[0-9a-f]{17})(\.efs\.[a-z0-9.-]+)?$`)
	regionPattern = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
)

func (m *Mount) validate(problems *problem.List) {
	checkNodePath(&m.Path, m.At.Field("path"), problems)
	exactlyOne(m.At, problems, []string{"efs", "what"}, m.EFS != "", m.What != "")
	checkLine(m.Path, m.At.Field("path"), problems)
	checkLine(m.What, m.At.Field("what"), problems)
	checkLine(m.Type, m.At.Field("type"), problems)
	checkLine(strings.Join(m.Options, ","), m.At.Field("options"), problems)
	switch {
	case m.EFS == "" && m.Region != "":
		problems.Errorf(m.At.Field("region"), "is only for efs; remove it")
	case m.EFS == "":
	case !efsPattern.MatchString(m.EFS):
		problems.Errorf(m.At.Field("efs"), "%q is not an EFS id; write one like fs-0123456789abcdef0", m.EFS)
	case m.Type != "":
		problems.Errorf(m.At.Field("type"), "is always nfs4 for efs; remove it, or use what for another type")
	case m.Region != "" && !regionPattern.MatchString(m.Region):
		problems.Errorf(m.At.Field("region"), "%q is not a region; write one like eu-west-1", m.Region)
	}
}

// placeMounts gives each EFS id its region.
func (in *Input) placeMounts(problems *problem.List) {
	for _, block := range in.Blocks() {
		for i := range block.Mounts {
			mount := &block.Mounts[i]
			if !efsPattern.MatchString(mount.EFS) || strings.Contains(mount.EFS, ".") || mount.Region+mount.Type != "" {
				continue
			}
			if cloud := in.Cluster.Spec.Provider.Cloud(); cloud != nil {
				mount.Region = cloud.Region
			} else {
				problems.Errorf(mount.At.Field("efs"), "needs a region, which this provider does not have; add region, or write the file system's DNS name")
			}
		}
	}
}
