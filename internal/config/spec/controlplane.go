package spec

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"slipway/internal/config/problem"
)

// ControlPlane is the pool that runs Kubernetes itself.
type ControlPlane struct {
	At    problem.Place `json:"-"`
	Count *int          `json:"count,omitempty" doc:"How many nodes: 1 (default), 3 or 5."`
	Hosts []string      `json:"hosts,omitempty" doc:"On ssh, its machines, each [USER@]HOST[:PORT]: 1, 3 or 5."`
	Machines
	Endpoint          Endpoint        `json:"endpoint,omitzero" doc:"How users reach the API."`
	Labels            map[string]Text `json:"labels,omitempty" doc:"Labels of its nodes."`
	DrainTimeout      Duration        `json:"drainTimeout,omitempty" doc:"How long a drain may take. Default: 10m."`
	Soak              Duration        `json:"soak,omitempty" doc:"How much longer the first node must stay healthy before the change goes on. Default: no longer."`
	APIServer         Component       `json:"apiServer,omitzero" doc:"kube-apiserver."`
	ControllerManager Component       `json:"controllerManager,omitzero" doc:"kube-controller-manager."`
	Scheduler         Component       `json:"scheduler,omitzero" doc:"kube-scheduler."`
	Logs              []string        `json:"logs,omitempty" doc:"On eks, what it sends to CloudWatch: api, audit, authenticator, controllerManager, scheduler."`
	Etcd              Etcd            `json:"etcd,omitzero" doc:"etcd."`
	Node              Node            `json:"node,omitzero" doc:"What control-plane nodes get, over spec.node."`
}

// Component is the settings of one control-plane program.
type Component struct {
	At           problem.Place     `json:"-"`
	Args         map[string]Values `json:"args,omitempty" doc:"Flags, without dashes. A list repeats a flag. A log path gets its mount by itself."`
	Files        []ComponentFile   `json:"files,omitempty" doc:"Files that lie on the node, and appear in the pod, as /etc/slipway/COMPONENT/NAME."`
	ExtraVolumes []Volume          `json:"extraVolumes,omitempty" doc:"Paths of the node to mount in the pod, such as a socket's directory."`
}

// ComponentFile is a file that is written, mounted and named by a flag.
type ComponentFile struct {
	At   problem.Place `json:"-"`
	Name string        `json:"name" doc:"The file's name."`
	Flag string        `json:"flag,omitempty" doc:"The flag that is set to the file's path."`
	Body
	Mode *Mode `json:"mode,omitempty" doc:"Octal permissions. Default: 0400."`
}

// Volume is a path of the node that a component's pod sees.
type Volume struct {
	At        problem.Place `json:"-"`
	HostPath  string        `json:"hostPath" doc:"The path on the node."`
	MountPath string        `json:"mountPath,omitempty" doc:"The path in the pod. Default: hostPath."`
	ReadOnly  *bool         `json:"readOnly,omitempty" doc:"Default: true. A socket can be used through a read-only mount."`
	Type      string        `json:"type,omitempty" jsonschema:"enum=DirectoryOrCreate,enum=Directory,enum=FileOrCreate,enum=File,enum=Socket,enum=CharDevice,enum=BlockDevice" doc:"A Kubernetes hostPath type. Default: File for a path under files, else DirectoryOrCreate."`
}

func (c *ControlPlane) check(problems *problem.List) {
	size, field := Pool{Count: c.Count, Hosts: c.Hosts}.Size(), "count"
	if c.Hosts != nil {
		field = "hosts"
	}
	if size < 1 || size > 5 {
		problems.Errorf(c.At.Field(field), "a control plane cannot have %d nodes; use 1, 3 or 5", size)
	} else if size%2 == 0 {
		problems.Errorf(c.At.Field(field), "%d nodes make no good quorum, as an even number survives no more failures than one fewer; use 1, 3 or 5", size)
	}
	c.Endpoint.check(problems)
	checkLabels(c.Labels, c.At.Field("labels"), problems)
	for _, component := range c.Components() {
		component.check(problems)
	}
	c.Etcd.check(problems)
	c.Node.check(problems)
}

// Components returns the three components.
func (c *ControlPlane) Components() []*Component {
	return []*Component{&c.APIServer, &c.ControllerManager, &c.Scheduler}
}

var flagPattern = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

func checkFlag(name string, at problem.Place, problems *problem.List) {
	if bare := strings.TrimLeft(name, "-"); bare != name && flagPattern.MatchString(bare) {
		problems.Unreadablef(at, "starts with a dash; write %s", bare)
	} else if !flagPattern.MatchString(name) {
		problems.Unreadablef(at, "%q is not a flag's name; use lower-case letters, digits and dashes", name)
	}
}

func checkArgs(args map[string]Values, at problem.Place, problems *problem.List) {
	for name, values := range args {
		checkFlag(name, at.Field(name), problems)
		if len(values) == 0 {
			problems.Unreadablef(at.Field(name), `has no value; write true for a switch, or "" for an empty value`)
		}
	}
}

func (c *Component) check(problems *problem.List) {
	checkArgs(c.Args, c.At.Field("args"), problems)
	names := newUnique("file", problems)
	for _, file := range c.Files {
		checkEntryName(file.Name, file.At.Field("name"), problems)
		names.add(file.Name, file.At.Field("name"))
		file.check(file.At, problems)
		if file.Flag != "" {
			checkFlag(file.Flag, file.At.Field("flag"), problems)
		}
	}
	for i := range c.ExtraVolumes {
		volume := &c.ExtraVolumes[i]
		checkNodePath(&volume.HostPath, volume.At.Field("hostPath"), problems)
		if volume.MountPath == "" {
			volume.MountPath = volume.HostPath
		} else {
			checkNodePath(&volume.MountPath, volume.At.Field("mountPath"), problems)
		}
		if volume.Type != "" {
			checkChoice(&volume.Type, volume.At.Field("type"), problems,
				"DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice")
		}
	}
}

// Flags lists those that the component is given, by args or by files.
func (c *Component) Flags() []string {
	flags := slices.Sorted(maps.Keys(c.Args))
	for _, file := range c.Files {
		flags = append(flags, file.Flag)
	}
	return flags
}

// Sets reports whether a flag is among them.
func (c *Component) Sets(flag string) bool { return slices.Contains(c.Flags(), flag) }
