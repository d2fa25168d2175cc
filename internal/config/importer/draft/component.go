package draft

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"slipway/internal/node/paths"
	"slipway/internal/node/versions"
)

var fileFlag = regexp.MustCompile(`(-file|config)$`)

var programs = [][2]string{{"apiServer", versions.APIServer}, {"controllerManager", versions.ControllerManager}, {"scheduler", versions.Scheduler}}

// gatherComponentFiles makes one entry of a node's file, the volume that shows it to a component, and the flag that names it.
func (d *Draft) gatherComponentFiles() {
	var moved []*Node
	for _, program := range programs {
		c := &component{Node: d.ControlPlane().At(program[0]), draft: d, dir: path.Join(paths.ConfigDir, program[1]), names: map[*Node]string{}}
		c.gather()
		for file := range c.names {
			moved = append(moved, file)
		}
	}
	for _, block := range []*Node{d.ControlPlane().At("node"), d.Spec.At("node")} {
		for _, file := range slices.Clone(block.Get("files").Items()) {
			if !slices.Contains(moved, file) {
				continue
			}
			others := slices.DeleteFunc(d.root.spots(), func(s *spot) bool { return s.parent != nil && s.parent.Node == file })
			if !slices.ContainsFunc(others, func(s *spot) bool { return s.key != "path" && strings.Contains(s.String(), file.name()) }) {
				block.Get("files").remove(file)
			}
		}
	}
}

type component struct {
	*Node
	draft *Draft
	dir   string
	// names holds the name that each file of the node has been given here.
	names map[*Node]string
	// used are the volumes through which those were seen.
	used []*Node
}

func (c *component) gather() {
	args := c.At("args")
	for _, flag := range args.keys() {
		value := args.Get(flag)
		if !path.IsAbs(value.String()) || !fileFlag.MatchString(flag) {
			continue
		}
		file, volume := c.lookUp(value.String())
		switch {
		case file != nil && c.names[file] != "":
			value.data = path.Join(c.dir, c.names[file])
		case file != nil:
			c.adopt(file, volume).Set("flag", flag, value.from...)
			args.remove(value)
		case volume == nil && !strings.HasPrefix(value.String(), "/etc/ssl/certs/"):
			entry := Of(Map{"name": c.freeName(value.String()), "flag": flag, "content": Of(value.String(), value.from...)})
			c.draft.supply(entry, "content", entry.name(), "the source does not hold the file")
			c.Add("files", entry)
			args.remove(value)
		}
	}
	for i := 0; i < len(c.Get("files").Items()); i++ {
		c.followPaths(c.Get("files").items[i].Get("content"))
	}
	for _, volume := range c.used {
		if mount := mountPath(volume); !c.Get("args").mentions(mount) && !c.Get("files").mentions(mount) {
			c.Get("files").from = append(c.Get("files").from, volume.origins()...)
			c.Get("extraVolumes").remove(volume)
		}
	}
}

func mountPath(volume *Node) string {
	return path.Clean(cmp.Or(volume.Get("mountPath"), volume.Get("hostPath")).String())
}

// lookUp returns the node's file, and the volume, that a path of the pod leads to.
func (c *component) lookUp(inPod string) (file, volume *Node) {
	inPod = path.Clean(inPod)
	onNode := inPod
	for _, v := range c.Get("extraVolumes").Items() {
		if mount := mountPath(v); paths.Within(inPod, mount) && (volume == nil || len(mount) > len(mountPath(volume))) {
			volume, onNode = v, path.Join(v.Get("hostPath").String(), strings.TrimPrefix(inPod, mount))
		}
	}
	for _, file := range slices.Concat(c.draft.ControlPlane().Get("node", "files").Items(), c.draft.Spec.Get("node", "files").Items()) {
		if path.Clean(file.name()) == onNode && file.Get("content") != nil {
			return file, volume
		}
	}
	return nil, volume
}

func (c *component) freeName(file string) string {
	return Free(EntryName(path.Base(file)), func(name string) bool {
		return slices.ContainsFunc(c.Get("files").Items(), func(entry *Node) bool { return entry.name() == name })
	})
}

var oldAuditVersion = regexp.MustCompile(`audit\.k8s\.io/v1(alpha|beta)1`)

func (c *component) adopt(file, volume *Node) *Node {
	c.names[file] = c.freeName(file.name())
	content := &Node{data: file.Get("content").String(), from: slices.Concat(file.Get("content").from, file.origins())}
	if oldAuditVersion.MatchString(content.String()) {
		content.data = oldAuditVersion.ReplaceAllString(content.String(), "audit.k8s.io/v1")
		content.Noted("its apiVersion is raised to audit.k8s.io/v1, the only one that the API server reads")
	}
	if volume != nil {
		c.used = append(c.used, volume)
	}
	entry := Of(Map{"name": c.names[file], "content": content})
	c.Add("files", entry)
	return entry
}

var absolutePath = regexp.MustCompile(`(?:^|[\s"'])/[\w./-]+`)

// followPaths takes in the files that a file names, and points it at their new places.
func (c *component) followPaths(content *Node) {
	if content == nil {
		return
	}
	content.data = absolutePath.ReplaceAllStringFunc(content.String(), func(match string) string {
		start := strings.Index(match, "/")
		file, volume := c.lookUp(match[start:])
		if file == nil {
			return match
		}
		if c.names[file] == "" {
			c.adopt(file, volume)
		}
		content.Noted("the files that it names are now in " + c.dir + ", and it says so")
		return match[:start] + path.Join(c.dir, c.names[file])
	})
}
