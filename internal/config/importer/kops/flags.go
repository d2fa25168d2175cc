package kops

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

// flagNames holds, in lower case, the fields whose flag is not their name with dashes.
var flagNames = map[string]string{
	"loglevel": "v", "logformat": "logging-format", "enableprofiling": "profiling", "enablecontentionprofiling": "contention-profiling",
	"auditlogmaxage": "audit-log-maxage", "auditlogmaxbackups": "audit-log-maxbackup", "auditlogmaxsize": "audit-log-maxsize",
	"etcdcafile": "etcd-cafile", "etcdcertfile": "etcd-certfile", "etcdkeyfile": "etcd-keyfile", "compactioninterval": "etcd-compaction-interval",
	"apiservercount": "apiserver-count", "authenticationconfigfile": "authentication-config", "serviceaccountjwksuri": "service-account-jwks-uri",
	"appendadmissionplugins": "enable-admission-plugins", "allocatenodecidrs": "allocate-node-cidrs", "kubeapiqps": "kube-api-qps",
	"leaderelectrenewdeadlineduration": "leader-elect-renew-deadline", "endpointsliceupdatesbatchperiod": "endpointslice-updates-batch-period",
	"concurrenthorizontalpodaustoscalersyncs": "concurrent-horizontal-pod-autoscaler-syncs", "ignoredaemonsetsutilization": "ignore-daemonsets-utilization",
}

// notFlags are the fields that shape the pod. notCarried are no flags either, but do something.
var (
	notFlags   = strings.Fields("image cpurequest cpulimit memoryrequest memorylimit podannotations disablebasicauth usepolicyconfigmap")
	notCarried = strings.Fields("env additionalserviceaccountissuers maxpersistentvolumes qps burst createpriorityexpanderconfig custompriorityexpanderconfig")
)

var wordEnd, acronymEnd = regexp.MustCompile(`([a-z0-9])([A-Z])`), regexp.MustCompile(`([A-Z])([A-Z][a-z])`)

func flagName(field string) string {
	if name, ok := flagNames[strings.ToLower(field)]; ok {
		return name
	}
	return strings.ToLower(acronymEnd.ReplaceAllString(wordEnd.ReplaceAllString(field, "$1-$2"), "$1-$2"))
}

// flags returns a block's fields that are flags.
func flags(block *source.Field) []*source.Field {
	var found []*source.Field
	for _, field := range block.Entries() {
		switch name := strings.ToLower(field.Name()); {
		case name == "leaderelection":
			found = append(found, field.Entries()...)
		case slices.Contains(notCarried, name):
			field.Because("it is no flag, and Slipway shapes the pod and its files itself")
		case slices.Contains(notFlags, name):
			field.Because(source.Moot)
		default:
			found = append(found, field)
		}
	}
	return found
}

func (r *reader) components(spec *source.Field) {
	// The API server comes last, since its range of Services is the one in force.
	for _, names := range [][2]string{{"kubeScheduler", "scheduler"}, {"kubeControllerManager", "controllerManager"}, {"kubeAPIServer", "apiServer"}} {
		block, component := names[0], names[1]
		var plugins []string
		var pluginFields []*source.Field
		for _, field := range flags(spec.Get(block)) {
			switch name := flagName(field.Name()); name {
			case "enable-admission-plugins":
				plugins, pluginFields = append(plugins, livePlugins(field)...), append(pluginFields, field)
			case "oidc-required-claim":
				r.Flag(component, name, draft.Of(field))
			case "service-cluster-ip-range":
				r.Spec.At("kubernetes").Set("serviceCIDR", draft.Text(field))
			case "cluster-cidr":
				r.Spec.At("kubernetes").Set("podCIDR", draft.Text(field))
			case "audit-webhook-batch-throttle-qps", "kube-api-qps", "horizontal-pod-autoscaler-tolerance":
				r.Flag(component, name, decimal(field))
			default:
				r.Flag(component, name, draft.Pairs(field))
			}
		}
		r.Flag(component, "enable-admission-plugins", draft.Of(strings.Join(plugins, ","), pluginFields...))
	}
	// v1alpha3 moved these out of kubeAPIServer.
	for _, field := range spec.Get("authentication.oidc").Entries() {
		switch name := "oidc-" + strings.TrimSuffix(flagName(field.Name()), "s"); name {
		case "oidc-required-claim":
			for _, claim := range field.Entries() {
				r.ControlPlane().At("apiServer", "args").Add(name, claim.Name()+"="+claim.Text(), claim)
			}
		default:
			r.Flag("apiServer", name, draft.Pairs(field))
		}
	}
}

// decimal reads a quantity, as which kOps saves 0.1 as 100m.
func decimal(f *source.Field) *draft.Node {
	digits, isMilli := strings.CutSuffix(f.Text(), "m")
	if thousandths, err := strconv.Atoi(digits); isMilli && err == nil {
		return draft.Of(float64(thousandths)/1000, f)
	}
	return draft.Of(f)
}

// livePlugins leaves out those with which the API server no longer starts.
func livePlugins(list *source.Field) []string {
	var names []string
	for _, plugin := range list.Items() {
		if plugin.Is("PodSecurityPolicy", "PersistentVolumeLabel", "SecurityContextDeny", "PodPreset", "Initializers", "DenyEscalatingExec") {
			plugin.Refuse("Kubernetes no longer has this plugin")
		} else {
			names = append(names, plugin.Text())
		}
	}
	return names
}

func (r *reader) autoscaler(block *source.Field) {
	autoscaler, enabled := r.Spec.At("autoscaler"), block.Get("enabled")
	if !enabled.True() {
		block.Because(source.Moot)
		return
	}
	r.Autoscales = true
	autoscaler.Set("enabled", true, enabled)
	for _, field := range flags(block) {
		if field.Is("priority") {
			autoscaler.At("args").Set(flagName(field.Name()), draft.Text(field).Todo("put the ConfigMap cluster-autoscaler-priority-expander under addons"))
		} else if field != enabled {
			autoscaler.At("args").Set(flagName(field.Name()), draft.Pairs(field))
		}
	}
}
