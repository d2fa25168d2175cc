package spec

import (
	"regexp"
	"strings"

	"slipway/internal/config/problem"
)

// Node is what goes on a node, besides Kubernetes.
type Node struct {
	At           problem.Place   `json:"-"`
	Snippets     []string        `json:"snippets,omitempty" doc:"Snippets to include. Later ones win over earlier ones, and this block wins over all."`
	Files        []File          `json:"files,omitempty" doc:"Files to write."`
	UnitsDir     string          `json:"unitsDir,omitempty" doc:"A directory of unit files and NAME.d/*.conf drop-ins."`
	Units        []Unit          `json:"units,omitempty" doc:"systemd units and drop-ins, for /etc/systemd/system."`
	Mounts       []Mount         `json:"mounts,omitempty" doc:"File systems that are mounted before kubelet starts."`
	Hooks        []Hook          `json:"hooks,omitempty" doc:"Scripts or containers that run as root, in the order written."`
	HealthChecks []HealthCheck   `json:"healthChecks,omitempty" doc:"Scripts that must pass after a change, or it is reverted."`
	UserData     []UserData      `json:"userData,omitempty" doc:"cloud-init parts. A change replaces the node."`
	Kubelet      map[string]any  `json:"kubelet,omitempty" doc:"Fields of KubeletConfiguration."`
	Sysctls      map[string]Text `json:"sysctls,omitempty" doc:"Kernel settings."`
	Hosts        []Host          `json:"hosts,omitempty" doc:"Lines for /etc/hosts."`
	Proxy        *Proxy          `json:"proxy,omitempty" doc:"The HTTP proxy of containerd, kubelet, the control plane, hooks and packages."`
	Packages     []string        `json:"packages,omitempty" doc:"The system's packages to install, each NAME or NAME=VERSION. They are never removed."`

	// KubeletAt holds, after NodeOf, where each of Kubelet's fields was last written.
	KubeletAt map[string]problem.Place `json:"-"`
}

// File is a file on a node.
type File struct {
	At   problem.Place `json:"-"`
	Path string        `json:"path" doc:"The absolute path."`
	Body
	Mode    *Mode    `json:"mode,omitempty" doc:"Octal permissions. Default: 0644, or 0400 from a secret source."`
	Owner   string   `json:"owner,omitempty" doc:"USER or USER:GROUP, by number or by a name that the node has. Default: root."`
	Restart []string `json:"restart,omitempty" doc:"Units to restart when the file changes."`
}

// HealthCheck is a script that says whether a node is well.
type HealthCheck struct {
	At      problem.Place `json:"-"`
	Name    string        `json:"name" doc:"The check's name."`
	Script  string        `json:"script" doc:"Exits 0 when the node is healthy. With no #! line, bash runs it with -e."`
	Timeout Duration      `json:"timeout,omitempty" doc:"How long it is tried again before it counts as failed. Default: 30s."`
}

func (n *Node) check(problems *problem.List) {
	checkEach(n.Files, "file", "path", problems)
	checkEach(n.Units, "unit", "name", problems)
	checkEach(n.Mounts, "mount", "path", problems)
	checkEach(n.Hooks, "hook", "name", problems)
	checkEach(n.HealthChecks, "health check", "name", problems)
	checkEach(n.UserData, "part", "name", problems)
	checkEach(n.Hosts, "address", "ip", problems)
	checkKubelet(n.Kubelet, n.At.Field("kubelet"), problems)
	n.checkSystem(problems)
}

// entry is an element of a list in a node block.
type entry interface {
	// key is what makes two entries the same one.
	key() string
	place() problem.Place
}

func checkEach[T entry, P interface {
	*T
	validate(*problem.List)
}](entries []T, what, keyField string, problems *problem.List) {
	keys := newUnique(what, problems)
	for i := range entries {
		P(&entries[i]).validate(problems)
		keys.add(entries[i].key(), entries[i].place().Field(keyField))
	}
}

func (f File) key() string          { return f.Path }
func (f File) place() problem.Place { return f.At }

var ownerPattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*(:[A-Za-z0-9_][A-Za-z0-9_.-]*)?$`)

func (f *File) validate(problems *problem.List) {
	if strings.HasSuffix(f.Path, "/") {
		problems.Unreadablef(f.At.Field("path"), "%q ends in a slash; name a file", f.Path)
	}
	checkNodePath(&f.Path, f.At.Field("path"), problems)
	f.check(f.At, problems)
	if f.Owner != "" && !ownerPattern.MatchString(f.Owner) {
		problems.Errorf(f.At.Field("owner"), `%q is not an owner; write one like "65534:65534" or "nobody"`, f.Owner)
	}
	for i, unit := range f.Restart {
		checkUnitName(unit, f.At.Field("restart").Item(i), problems)
	}
}

func (c HealthCheck) key() string          { return c.Name }
func (c HealthCheck) place() problem.Place { return c.At }

func (c *HealthCheck) validate(problems *problem.List) {
	checkEntryName(c.Name, c.At.Field("name"), problems)
	required(strings.TrimSpace(c.Script), c.At.Field("script"), problems)
}
