package talos

import (
	"path"
	"strings"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

// document reads one of the kinds that have taken over a part of the machine config.
func (r *reader) document(doc *source.Field) {
	name := doc.Get("name")
	switch kind := strings.ToLower(doc.Get("kind").Text()); kind {
	case "etcfileconfig":
		r.file(path.Join("/etc", name.Text()), draft.Content(doc.Get("contents")), doc.Get("mode"), name)
	case "cricustomizationconfig":
		r.file(containerdParts+draft.EntryName(name.Text())+".toml", draft.Content(doc.Get("content")), nil, name)
	case "kubestaticpodconfig":
		r.staticPod(name, doc.Get("pod"))
	case "sysctlconfig":
		r.holder.At("node").SetEach("sysctls", doc.Get("params"))
	case "environmentconfig":
		r.environment(doc.Get("variables"))
	case "statichostconfig":
		r.host(name, doc.Get("hostnames"))
	case "kubeletconfig":
		r.kubelet(doc)
	case "kubenodeconfig":
		r.registration(doc.Get("labels"), doc.Get("taints"))
	case "registrymirrorconfig":
		name.Carry()
		for _, endpoint := range doc.Get("endpoints").Items() {
			r.mirror(name.Text(), endpoint.Get("url"), endpoint.Get("overridePath"), doc.Get("skipFallback"))
		}
	case "kernelmoduleconfig":
		r.module(doc)
	case "layer2vipconfig":
		r.virtualIP(name)
		doc.Get("link").Carry()
	case "registryauthconfig":
		r.login(doc)
	default:
		r.clusterDocument(kind, doc)
	}
}

func (r *reader) clusterDocument(kind string, doc *source.Field) {
	switch kind {
	case "kubeclusterconfig":
		r.identity(doc.Get("clusterName"), doc.Get("endpoint"))
	case "kubenetworkconfig":
		r.network(doc)
	case "kubeapiserverconfig":
		r.component("apiServer", doc)
	case "kubecontrollermanagerconfig":
		r.component("controllerManager", doc)
	case "kubeschedulerconfig":
		r.component("scheduler", doc)
	case "kubeauditpolicyconfig":
		r.auditPolicy(doc.Get("configuration"))
	case "kubeauthenticationconfig":
		if config := doc.Get("configuration"); len(config.Entries()) > 0 {
			r.ConfigFile("apiServer", "authentication.yaml", "authentication-config", typed(draft.Of(config), serverConfig, "AuthenticationConfiguration"))
		}
	case "kubeadmissioncontrolconfig":
		r.plugins.Add("plugins", draft.Map{"name": doc.Get("name"), "configuration": doc.Get("configuration")})
	case "kubeauthorizerconfig":
		r.authorizers.Add("authorizers", draft.Map{"name": doc.Get("name"), "type": doc.Get("type"), "webhook": doc.Get("webhook")})
	case "registrytlsconfig":
		doc.Refuse(registryTLS)
	case "uservolumeconfig", "existingvolumeconfig", "rawvolumeconfig":
		doc.Refuse(disks)
	case "kubeinlinemanifestconfig", "kubeexternalmanifestconfig":
		doc.Refuse(manifests)
	case "kubeproxyconfig":
		r.proxy(doc)
		doc.Because(kubeProxy)
	case "kubecorednsconfig":
		doc.Refuse(coreDNS)
	case "kubeapiservercaconfig", "kubeaggregatorcaconfig", "kubeserviceaccountconfig", "kubeetcdencryptionconfig", "hostnameconfig":
		doc.Refuse(source.Moot)
	default:
		doc.Refuse(ownSystem)
	}
}
