package talos

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
	"slipway/internal/config/spec"
	"slipway/internal/node/paths"
)

func (r *reader) machine(machine *source.Field) {
	for _, file := range machine.Get("files").Items() {
		if op := file.Get("op"); op.Is("append") {
			file.Refuse("Slipway writes whole files; append with a hook")
		} else {
			r.file(file.Get("path").Text(), draft.Content(file.Get("content")), file.Get("permissions"), file.Get("path"), op)
		}
	}
	for _, pod := range machine.Get("pods").Items() {
		r.staticPod(pod.Get("metadata.name"), pod)
	}
	r.kubelet(machine.Get("kubelet"))
	r.registration(machine.Get("nodeLabels"), machine.Get("nodeTaints"))
	r.holder.At("node").SetEach("sysctls", machine.Get("sysctls"))
	r.environment(machine.Get("env"))
	for _, module := range machine.Get("kernel.modules").Items() {
		r.module(module)
	}
	if rules := machine.Get("udev.rules"); len(rules.Items()) > 0 {
		r.file("/etc/udev/rules.d/99-imported.rules", draft.Of(strings.Join(rules.Texts(), "\n")+"\n", rules), nil)
	}
	for _, link := range machine.Get("network.interfaces").Items() {
		r.virtualIP(link.Get("vip.ip"))
		link.Get("dhcp").MootIf("true")
	}
	machine.Get("network").MootIfEmpty()
	for _, entry := range machine.Get("network.extraHostEntries").Items() {
		r.host(entry.Get("ip"), entry.Get("aliases"))
	}
	for _, mirror := range machine.Get("registries.mirrors").Entries() {
		for _, endpoint := range mirror.Get("endpoints").Items() {
			r.mirror(mirror.Name(), endpoint, mirror.Get("overridePath"), mirror.Get("skipFallback"))
		}
	}
	for _, config := range machine.Get("registries.config").Entries() {
		r.login(config.Get("auth"))
		config.Get("tls").Because(registryTLS)
	}
}

// module has the node load one at each boot, with its parameters.
func (r *reader) module(module *source.Field) {
	name, parameters := module.Get("name"), module.Get("parameters")
	file := draft.EntryName(name.Text()) + ".conf"
	r.file("/etc/modules-load.d/"+file, draft.Of(name.Text()+"\n", name), nil)
	if len(parameters.Items()) > 0 {
		r.file("/etc/modprobe.d/"+file, draft.Of("options "+name.Text()+" "+strings.Join(parameters.Texts(), " ")+"\n", parameters), nil)
	}
}

func (r *reader) virtualIP(address *source.Field) {
	if address != nil {
		r.Provider = cmp.Or(r.Provider, "ssh")
		r.ControlPlane().At("endpoint").Set("virtualIP",
			draft.Text(address).Todo("the old cluster holds this address for as long as it runs; choose another, or stop it first"))
	}
}

const containerdParts = "/etc/containerd/conf.d/"

func (r *reader) file(name string, content *draft.Node, mode *source.Field, from ...*source.Field) {
	place := draft.Of(name, from...)
	if part, isPart := strings.CutPrefix(name, "/etc/cri/conf.d/"); isPart {
		name = containerdParts + strings.TrimSuffix(part, path.Ext(part)) + ".toml"
		place = draft.Of(name, from...).Noted("the file moves to " + containerdParts + ", where Slipway's containerd reads it")
	}
	entry := draft.Of(draft.Map{"path": place, "content": content})
	if mode != nil {
		// To Talos it is a number, so a bare 420 is 0644.
		bits, err := strconv.ParseUint(mode.Text(), 0, 12)
		if err != nil {
			mode.Errorf("is no mode; write one like 0o644")
		}
		entry.Set("mode", fmt.Sprintf("%04o", bits), mode)
	}
	r.holder.At("node").Add("files", entry)
}

func (r *reader) staticPod(name, pod *source.Field) {
	r.file(path.Join(paths.ManifestDir, draft.EntryName(name.Text())+".yaml"), draft.AsText(draft.Of(pod)), nil, name)
}

func (r *reader) kubelet(kubelet *source.Field) {
	r.version(kubelet.Get("image"))
	r.holder.Kubelet(kubelet.Get("extraConfig", "config"))
	r.holder.Kubelet(kubelet.Get("extraArgs"))
	r.holder.KubeletSetting("seccompDefault", kubelet.Get("defaultRuntimeSeccompProfileEnabled"))
}

func (r *reader) registration(labels, taints *source.Field) {
	pools := []*draft.Node{r.holder}
	if r.holder == r.Spec {
		pools = append([]*draft.Node{r.ControlPlane()}, r.Pools()...)
	}
	for _, pool := range pools {
		pool.SetEach("labels", labels)
		if pool != r.ControlPlane() {
			pool.TaintPairs(taints)
		}
	}
	taints.Because("only worker pools take taints")
}

func (r *reader) environment(variables *source.Field) {
	proxy := r.holder.At("node", "proxy")
	proxy.Set("http", draft.Text(variables.Key("http_proxy")))
	proxy.Set("https", draft.Text(variables.Key("https_proxy")))
	proxy.Set("noProxy", draft.List(variables.Key("no_proxy")))
	variables.Because("of the environment, Slipway takes one proxy only")
}

func (r *reader) host(ip, names *source.Field) {
	r.holder.At("node").Add("hosts", draft.Map{"ip": draft.Text(ip), "hostnames": names})
}

// mirror writes the whole path where there is one: Slipway puts /v2 before a path that lacks it, and Talos after it.
func (r *reader) mirror(host string, endpoint, overridePath, skipFallback *source.Field) {
	text := strings.TrimRight(endpoint.Text(), "/")
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Path == "":
	case !overridePath.True() && !strings.HasSuffix(text, "/v2"):
		text += "/v2"
	case !spec.IsWholeMirrorPath(address.Path):
		endpoint.Refuse(source.Needed("Slipway takes a mirror's path only if it has /v2 in it; write a hosts.toml under files"))
		return
	}
	entry := draft.Of(text, endpoint, overridePath, skipFallback)
	if !skipFallback.True() {
		entry.Noted("nodes do not fall back to the registry itself; for that, list its address last")
	}
	r.Mirror(host, entry)
}

const registryTLS = "Slipway checks every certificate and shows none; save a CA as a file, and name it in registry.ca"

func (r *reader) login(auth *source.Field) {
	if auth != nil {
		auth.Refuse(source.Needed("a login is never printed; give it in registry.credentials"))
		r.wantsLogin = true
	}
}
