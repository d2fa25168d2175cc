package kops

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
	"slipway/internal/config/importer/userdata"
	"slipway/internal/node/systemd"
)

// node reads what a Cluster and an InstanceGroup can both put on nodes.
func (r *reader) node(spec *source.Field, holdersOf func(roles *source.Field) []*draft.Node) {
	// In a group, an entry for another role is not in force.
	nodesOf := func(entry *source.Field) []*draft.Node {
		roles, own := entry.Get("roles"), spec.Get("role")
		isOwn := func(role *source.Field) bool {
			return role.Is(own.Text()) || (role.Is(controlPlaneRoles...) && own.Is(controlPlaneRoles...))
		}
		var nodes []*draft.Node
		if own == nil || len(roles.Items()) == 0 || slices.ContainsFunc(roles.Items(), isOwn) {
			for _, holder := range holdersOf(roles) {
				nodes = append(nodes, holder.At("node"))
			}
		}
		if nodes == nil {
			entry.Refuse("it is for no role that these nodes have")
		} else if own != nil {
			roles.Carry()
		}
		return nodes
	}
	for _, asset := range spec.Get("fileAssets").Items() {
		for _, node := range nodesOf(asset) {
			node.Add("files", file(asset))
		}
	}
	for i, hook := range spec.Get("hooks").Items() {
		name := fmt.Sprintf("hook-%d", i+1)
		if spec.Get("role") != nil {
			name = "pool-" + name
		}
		for _, node := range nodesOf(hook) {
			addHook(node, cmp.Or(hook.Get("name").Text(), name), hook)
		}
	}
	for _, holder := range holdersOf(nil) {
		addSystem(holder.At("node"), spec)
	}
}

func addSystem(node *draft.Node, spec *source.Field) {
	for i, part := range spec.Get("additionalUserData").Items() {
		name, kind := part.Get("name"), part.Get("type")
		entry := userdata.Part(cmp.Or(name.Text(), fmt.Sprintf("part-%03d", i+1)), kind.Text(), part.Get("content"))
		node.Add("userData", entry, name, kind)
		part.Because("it has no content that cloud-init would read")
	}
	node.AddEach("packages", spec.Get("packages"))
	for _, line := range spec.Get("sysctlParameters").Items() {
		if key, value, isSetting := strings.Cut(line.Text(), "="); isSetting {
			node.At("sysctls").Set(strings.TrimSpace(key), strings.TrimSpace(value), line)
		}
		line.Because("it is no KEY=VALUE")
	}
}

func file(asset *source.Field) *draft.Node {
	name, content := asset.Get("name"), draft.Content(asset.Get("content"))
	if isBase64 := asset.Get("isBase64"); isBase64.True() {
		data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(content.String()), ""), "="))
		if err != nil {
			asset.Get("content").Errorf("is not base64, though isBase64 is true")
		}
		content = draft.Of(string(data), asset.Get("content"), isBase64)
	}
	asset.Get("isBase64").CarryIf("false")
	return draft.Of(draft.Map{
		"path":    draft.Of(cmp.Or(asset.Get("path").Text(), path.Join("/srv/kubernetes/assets", name.Text())), asset.Get("path"), name),
		"content": content,
		"mode":    draft.Of(cmp.Or(asset.Get("mode").Text(), "0440"), asset.Get("mode")), // kOps's default; Slipway's would let all read it.
	})
}

func addHook(node *draft.Node, name string, hook *source.Field) {
	unit := name
	if !slices.Contains(systemd.Types, systemd.Type(name)) {
		unit += ".service"
	}
	entry := draft.Of(draft.Map{"name": draft.Of(unit, hook.Get("name"))})
	manifest, raw := hook.Get("manifest"), hook.Get("useRawManifest")
	switch off := hook.Get("disabled", "enabled"); {
	case hook.Get("disabled").True() || hook.Get("enabled").False():
		entry.Set("mask", true, off)
		hook.Because("the hook is disabled, so its unit is masked")
	case hook.Get("execContainer") != nil:
		off.Carry()
		node.Add("hooks", containerHook(strings.TrimSuffix(name, ".service"), hook))
		return
	case manifest.Text() == "":
		hook.Refuse("it has neither a manifest nor a container")
		return
	case raw.True():
		entry.Set("enable", true, raw, off)
		entry.Set("content", draft.Content(manifest))
		hook.Because("kOps ignores it beside useRawManifest")
	default:
		entry.Set("content", unitText(hook), raw, off)
	}
	node.Add("units", entry)
}

// unitText wraps the lines of a [Service] section. kOps starts the unit itself; here [Install] does.
func unitText(hook *source.Field) *draft.Node {
	from, order := []*source.Field{hook.Get("manifest")}, ""
	for _, key := range []string{"Requires", "Before"} {
		for _, other := range hook.Get(key).Items() {
			if other.Is("docker.service", "protokube.service", "kops-configuration.service") || systemd.CheckName(other.Text()) != nil {
				other.Because("Slipway's nodes have no such unit")
				continue
			}
			from, order = append(from, other), order+key+"="+other.Text()+"\n"
		}
	}
	if order != "" {
		order = "[Unit]\n" + order
	}
	return draft.Of(order+"[Service]\n"+hook.Get("manifest").Text()+"\n[Install]\nWantedBy=multi-user.target\n", from...)
}

func containerHook(name string, hook *source.Field) *draft.Node {
	container := hook.Get("execContainer")
	entry := draft.Of(draft.Map{"name": draft.Of(draft.EntryName(name), hook.Get("name")), "run": "everyBoot"})
	for _, other := range hook.Get("before").Items() {
		if other.Is("kubelet.service") {
			entry.Set("stage", "beforeJoin", other)
		}
	}
	hook.Explain(source.Reasons{"before requires": "a container hook runs before or after the node joins, and knows no other order"})
	var command []*draft.Node
	for _, word := range container.Get("command").Items() {
		command = append(command, draft.Content(word).Replace("/rootfs", "/host"))
	}
	image := draft.Text(container.Get("image")).Noted("the container sees the node at /host, not /rootfs; the command is changed to fit, but check the image")
	entry.Set("container", draft.Map{"image": image, "command": command})
	entry.SetEach("env", container.Get("environment"))
	return entry
}
