package draft

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	kubelet "k8s.io/kubelet/config/v1beta1"

	"slipway/internal/config/document"
	"slipway/internal/config/importer/source"
)

// kubeletAliases are the flags and kOps fields whose names, folded, are not those of KubeletConfiguration.
var kubeletAliases = map[string]string{
	"anonymousauth": "authentication.anonymous.enabled", "authenticationtokenwebhook": "authentication.webhook.enabled",
	"authenticationtokenwebhookcachettl": "authentication.webhook.cacheTTL", "authorizationmode": "authorization.mode",
	"loglevel": "logging.verbosity", "v": "logging.verbosity", "logformat": "logging.format", "loggingformat": "logging.format",
	"imagegchighthreshold": "imageGCHighThresholdPercent", "imagegclowthreshold": "imageGCLowThresholdPercent",
	"registryqps": "registryPullQPS", "eventqps": "eventRecordQPS", "podmaxpids": "podPidsLimit",
	"volumeplugindirectory": "volumePluginDir", "rotateservercertificates": "serverTLSBootstrap", "memoryswapbehavior": "memorySwap.swapBehavior",
}

// kubeletWiring names places and addresses of the old cluster.
var kubeletWiring = []string{"clusterDNS", "resolvConf", "tlsCertFile", "tlsPrivateKeyFile", "providerID", "podCIDR", "cgroupRoot", "kubeletCgroups",
	"cgroupDriver", "staticPodPath", "rotateCertificates"}

// Kubelet takes a mapping of kubelet's settings, as fields or as flags, into a pool or the whole spec.
func (n *Node) Kubelet(settings *source.Field) {
	for _, setting := range settings.Entries() {
		n.KubeletSetting(setting.Name(), setting)
	}
}

// KubeletSetting takes one setting, and gives its value the type that KubeletConfiguration has for it.
func (n *Node) KubeletSetting(name string, value *source.Field) {
	folded := strings.ToLower(strings.ReplaceAll(name, "-", ""))
	if value == nil || n.registration(folded, value) {
		return
	}
	if alias, ok := kubeletAliases[folded]; ok {
		keys := strings.Split(alias, ".")
		n.At("node", "kubelet").At(keys[:len(keys)-1]...).Set(keys[len(keys)-1], guessType(value.Text()), value)
		return
	}
	for known, field := range document.Fields(reflect.TypeFor[kubelet.KubeletConfiguration]()) {
		if strings.EqualFold(known, folded) && slices.Contains(kubeletWiring, known) {
			value.Because(source.Moot)
		} else if strings.EqualFold(known, folded) {
			setting := typed(field.Type, value)
			if known == "protectKernelDefaults" && setting.String() == "true" {
				setting.Todo("kubelet then starts only with vm.overcommit_memory 1, kernel.panic 10 and kernel.panic_on_oops 1; set them under sysctls")
			}
			n.At("node", "kubelet").Set(known, setting)
			return
		}
	}
	value.Because("KubeletConfiguration has no such field")
}

// registration takes the labels and taints that kubelet would register, which are a pool's.
func (n *Node) registration(name string, value *source.Field) bool {
	switch {
	case name != "nodelabels" && name != "taints" && name != "registerwithtaints":
		return false
	case n.Get("name") == nil:
		value.Because("labels and taints are set pool by pool")
	case name == "nodelabels":
		labels := typed(reflect.TypeFor[map[string]string](), value)
		for _, s := range labels.spots() {
			if s.key != "" {
				n.At("labels").Set(s.key, s.Node, labels.from...)
			}
		}
	default:
		for _, item := range value.Items() {
			if item.Shape() == document.Mapping {
				n.Taint(item)
				continue
			}
			for taint := range strings.SplitSeq(item.Text(), ",") {
				n.Add("taints", strings.Replace(taint, "=:", ":", 1), item)
			}
		}
	}
	return true
}

func guessType(text string) any {
	if number, err := strconv.Atoi(text); err == nil {
		return number
	}
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		return lower == "true"
	}
	return text
}

// typed reads the forms of flags too: a,b for a list, and a=1,b<2 for a mapping.
func typed(t reflect.Type, f *source.Field) *Node {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch isSingle := f.Shape() == document.Single; {
	case t.Kind() == reflect.Map && f.Shape() == document.Mapping:
		entries := Map{}
		for _, entry := range f.Entries() {
			entries[entry.Name()] = typed(t.Elem(), entry)
		}
		return Of(entries)
	case !isSingle:
		return Of(f)
	case t.Kind() == reflect.Map:
		entries := Map{}
		for pair := range strings.SplitSeq(f.Text(), ",") {
			key, value, isPair := strings.Cut(strings.Replace(pair, "<", "=", 1), "=")
			if !isPair {
				f.Because("it is no list of KEY=VALUE")
				return nil
			}
			entries[strings.TrimSpace(key)] = &Node{data: scalar(t.Elem(), strings.TrimSpace(value))}
		}
		return Of(entries, f)
	case t.Kind() == reflect.Slice:
		return List(f)
	default:
		return Of(&Node{data: scalar(t, f.Text())}, f)
	}
}

func scalar(t reflect.Type, text string) any {
	if t.Kind() == reflect.String || t.Kind() == reflect.Struct {
		return text
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.Contains(text, ".") {
		return number
	}
	return guessType(text)
}

// omitKubeletDefaults leaves out the hardening that old clusters spell out, and that is now the default.
func (d *Draft) omitKubeletDefaults() {
	for path, usual := range map[string]string{"authentication.anonymous.enabled": "false", "authentication.webhook.enabled": "true",
		"authorization.mode": "Webhook"} {
		keys := strings.Split("node.kubelet."+path, ".")
		if value := d.Spec.Get(keys...); value.String() == usual {
			d.Spec.Get(keys[:len(keys)-1]...).remove(value)
		}
	}
}
