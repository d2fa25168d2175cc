package spec

import (
	"regexp"
	"strings"

	"slipway/internal/config/problem"
)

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

func (m Mount) key() string          { return m.Path }
func (m Mount) place() problem.Place { return m.At }

var efsPattern = regexp.MustCompile(`^fs-([0-9a-f]{8}|[0-9a-f]{17})(\.efs\.[a-z0-9.-]+)?$`)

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
	case m.Region != "":
		checkRegion(m.Region, m.At.Field("region"), problems)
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
