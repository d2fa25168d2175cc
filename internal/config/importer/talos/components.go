package talos

import (
	"slices"
	"strings"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

func (r *reader) component(name string, settings *source.Field) {
	r.version(settings.Get("image"))
	for _, flag := range settings.Get("extraArgs").Entries() {
		r.Flag(name, flag.Name(), draft.Of(flag))
	}
	for _, volume := range settings.Get("extraVolumes").Items() {
		entry := draft.Of(draft.Map{"hostPath": draft.Text(volume.Get("hostPath")), "mountPath": draft.Text(volume.Get("mountPath"))}, volume.Get("readonly"))
		if !volume.Get("readonly").True() {
			entry.Set("readOnly", false)
		}
		r.ControlPlane().At(name).Add("extraVolumes", entry)
	}
	r.ControlPlane().At("endpoint").AddEach("extraSANs", settings.Get("certSANs", "certExtraSANs"))
	if config := settings.Get("config"); name == "scheduler" && len(config.Entries()) > 0 {
		file := typed(draft.Of(config), "kubescheduler.config.k8s.io/v1", "KubeSchedulerConfiguration")
		file.At("clientConnection").Set("kubeconfig", "/etc/kubernetes/scheduler.conf")
		r.ConfigFile(name, "config.yaml", "config", file)
	}
	settings.Explain(source.Reasons{"env": "it is no flag, and Slipway shapes the pod itself", "resources": source.Moot})
}

const serverConfig = "apiserver.config.k8s.io/v1"

// typed adds the two fields that Talos lets a config leave out.
func typed(config *draft.Node, apiVersion, kind string) *draft.Node {
	config.Default("apiVersion", draft.Of(apiVersion))
	config.Default("kind", draft.Of(kind))
	return config
}

// auditPolicy also sets the log's path, as Talos does, since a policy alone writes nothing.
func (r *reader) auditPolicy(policy *source.Field) {
	if len(policy.Entries()) > 0 {
		r.ConfigFile("apiServer", "audit.yaml", "audit-policy-file", typed(draft.Of(policy), "audit.k8s.io/v1", "Policy"))
		r.ControlPlane().At("apiServer", "args").Default("audit-log-path", draft.Of("/var/log/audit/kube/kube-apiserver.log"))
	}
}

// writeGathered writes the authorizers and the admission plugins, each as one file.
func (r *reader) writeGathered() {
	add := func(config *draft.Node, kind, name, flag string) {
		r.ConfigFile("apiServer", name, flag, typed(config, serverConfig, kind))
	}
	if r.plugins.Get("plugins") != nil {
		add(r.plugins, "AdmissionConfiguration", "admission.yaml", "admission-control-config-file")
	}
	listed := r.authorizers.Get("authorizers").Items()
	if listed == nil {
		return
	}
	var implied []*draft.Node
	for _, kind := range []string{"Node", "RBAC"} { // Talos puts these first if they are not listed.
		if !slices.ContainsFunc(listed, func(authorizer *draft.Node) bool { return authorizer.Get("type").String() == kind }) {
			implied = append(implied, draft.Of(draft.Map{"type": kind, "name": strings.ToLower(kind)}))
		}
	}
	add(draft.Of(draft.Map{"authorizers": append(implied, listed...)}), "AuthorizationConfiguration", "authorization.yaml", "authorization-config")
}
