package spec

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"slipway/internal/config/problem"
)

// Addon is a named set of Kubernetes objects.
type Addon struct {
	At        problem.Place `json:"-"`
	Name      string        `json:"name" doc:"The add-on's name, and that of a chart's release. It has one of manifests, helm, kustomize and eks."`
	Manifests []string      `json:"manifests,omitempty" doc:"Files, or directories of .yaml, .yml and .json files."`
	Helm      *Helm         `json:"helm,omitempty" doc:"A chart, which the helm program renders."`
	Kustomize string        `json:"kustomize,omitempty" doc:"A directory with a kustomization, which the kustomize program builds."`
	EKS       *EKSAddon     `json:"eks,omitempty" doc:"On eks: the add-on of this name that EKS manages."`
	Timeout   Duration      `json:"timeout,omitempty" doc:"How long its objects may take to become ready before they are restored, and each hook to end. Default: 5m."`
	Wait      *bool         `json:"wait,omitempty" doc:"Whether apply waits until its objects are ready. The cluster is checked either way. Default: true."`
}

// Waits reports whether apply waits for the add-on's objects.
func (a Addon) Waits() bool { return a.Wait == nil || *a.Wait }

// Helm is a chart and its values.
type Helm struct {
	At         problem.Place  `json:"-"`
	Chart      string         `json:"chart" doc:"A directory or a .tgz; oci://REGISTRY/PATH; or, with repo, a chart's name."`
	Repo       string         `json:"repo,omitempty" doc:"The http, https or oci address of a chart repository."`
	Version    Text           `json:"version,omitempty" doc:"The exact version of a chart that is not local. Required for those."`
	Namespace  string         `json:"namespace,omitempty" doc:"The release's namespace. It is made if need be, and never deleted. Default: default."`
	Values     map[string]any `json:"values,omitempty" doc:"Values, which win over valuesFrom. They show in plans."`
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty" doc:"Sources of values. Later ones win. Those of a secret source show nowhere."`
}

// ValuesSource is a YAML mapping of a chart's values, or one of them.
type ValuesSource struct {
	Source
	Path string `json:"path,omitempty" doc:"The one value that the source holds as text, such as auth.password. Left out: it holds a YAML mapping."`
	// Value is filled in when the input is resolved.
	Value Value `json:"-"`
}

// OCIScheme starts the address of a chart in a registry.
const OCIScheme = "oci://"

// IsLocal reports whether the chart is a path.
func (h *Helm) IsLocal() bool { return h.Repo == "" && !strings.HasPrefix(h.Chart, OCIScheme) }

func (s *ClusterSpec) checkAddons(problems *problem.List) {
	names := newUnique("add-on", problems)
	for _, addon := range s.Addons {
		if addon.EKS != nil {
			s.checkEKSAddon(addon, problems)
		} else {
			checkName(addon.Name, addon.At.Field("name"), problems)
		}
		names.add(addon.Name, addon.At.Field("name"))
		exactlyOne(addon.At, problems, []string{"manifests", "helm", "kustomize", "eks"}, len(addon.Manifests) > 0, addon.Helm != nil,
			addon.Kustomize != "", addon.EKS != nil)
		if addon.Helm != nil {
			addon.Helm.check(problems)
		}
		if addon.Timeout != 0 && !addon.Waits() && addon.Helm == nil {
			problems.Warnf(addon.At.Field("timeout"), "has no effect with wait: false; remove one of them")
		}
	}
	if !s.Kubernetes.RunsKubeProxy() && len(s.Addons) == 0 {
		problems.Errorf(s.Kubernetes.At.Field("kubeProxy").Field("enabled"), "no Service works without a proxy; add what replaces it under addons")
	}
}

var (
	exactVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?(\+[0-9A-Za-z.-]+)?$`)
	chartName    = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	ociPath      = regexp.MustCompile(`^oci://[a-z0-9.-]+(:\d+)?(/[a-z0-9][a-z0-9._-]*)+$`)
)

func (h *Helm) check(problems *problem.List) {
	h.Namespace = cmp.Or(h.Namespace, "default")
	if len(validation.IsDNS1123Label(h.Namespace)) > 0 {
		problems.Errorf(h.At.Field("namespace"), "%q is not a namespace; use at most 63 lower-case letters, digits and inner dashes", h.Namespace)
	}
	if required(h.Chart, h.At.Field("chart"), problems) {
		h.checkOrigin(problems)
	}
	for i := range h.ValuesFrom {
		source := &h.ValuesFrom[i]
		source.check(problems)
		if source.OnChange == "ignore" {
			problems.Errorf(source.At.Field("onChange"), "is for what goes on nodes; remove it")
		}
		if source.Path != "" && slices.Contains(strings.Split(source.Path, "."), "") {
			problems.Errorf(source.At.Field("path"), "%q is not the path of a value; write one like auth.password", source.Path)
		}
	}
}

func (h *Helm) checkOrigin(problems *problem.List) {
	if strings.HasPrefix(h.Repo, OCIScheme) {
		h.Chart, h.Repo = strings.TrimRight(h.Repo, "/")+"/"+h.Chart, ""
	}
	switch {
	case h.Repo != "":
		h.Repo = strings.TrimRight(h.Repo, "/")
		checkURL(h.Repo, h.At.Field("repo"), problems)
		if parsed, err := url.Parse(h.Repo); err == nil && parsed.User != nil {
			problems.Errorf(h.At.Field("repo"), "holds a login, which would be stored with the state; pull the chart with helm, and name its .tgz")
		}
		if !chartName.MatchString(h.Chart) {
			problems.Errorf(h.At.Field("chart"), "%q is not the name of a chart in a repository; write the name alone, like ingress-nginx", h.Chart)
		}
	case !h.IsLocal() && !ociPath.MatchString(h.Chart):
		problems.Errorf(h.At.Field("chart"), "%q is not a chart's address; write one like oci://registry.example.com/charts/web, and its tag under version", h.Chart)
	case h.IsLocal() && strings.Contains(h.Chart, "://"):
		problems.Errorf(h.At.Field("chart"), "is an address; put the repository under repo, and the chart's name here")
	}
	switch {
	case h.IsLocal() && h.Version != "":
		problems.Errorf(h.At.Field("version"), "is for a chart from a repository; add repo, or remove it")
	case !h.IsLocal() && !exactVersion.MatchString(string(h.Version)):
		problems.Errorf(h.At.Field("version"), "must be one exact version, like 1.2.3, so that the chart cannot change unseen")
	}
}
