package draft

import (
	"regexp"
	"slices"
	"strings"

	"slipway/internal/config/importer/source"
)

var (
	// wiring is what joins the old cluster's parts to each other.
	wiring = regexp.MustCompile(`^(etcd-(servers.*|cafile|certfile|keyfile)|(secure-port|(advertise-)?address|master|client-ca-file|root-ca-file)` +
		`|kubelet-(client-.*|certificate-authority|preferred-address-types)|proxy-client-.*|requestheader-.*|tls-(cert|private-key)-file|(authentication-|authorization-)?kubeconfig` +
		`|service-account-.*key-file|apiserver-count|storage-backend|allow-privileged|cloud-(provider|config)|cluster-name` +
		`|allocate-node-cidrs|configure-cloud-routes|node-cidr-mask-size|cidr-allocator-type|use-service-account-credentials|leader-elect)$`)
	// issuing names who signs tokens, and for whom.
	issuing = regexp.MustCompile(`^(service-account-(issuer|jwks-uri)|api-audiences)$`)
	retired = regexp.MustCompile(`^(insecure-(port|bind-address)|basic-auth-file|authorization-rbac-super-user|etcd-quorum-read|audit-dynamic-configuration|experimental-.*` +
		`|pod-eviction-timeout|horizontal-pod-autoscaler-(use-rest-clients|(up|down)scale-delay)|admission-control|external-cloud-volume-plugin)$`)
)

// Flag sets a flag of apiServer, controllerManager or scheduler.
func (d *Draft) Flag(component, name string, value *Node) {
	reason := ""
	name = strings.TrimLeft(name, "-")
	switch {
	case wiring.MatchString(name) || (name == "bind-address" && component == "apiServer"):
		reason = source.Moot
	case issuing.MatchString(name) && d.Provider == "aws":
		reason = "Slipway has an issuer of its own, for volumes and workloadRoles; a role that trusts the old one must trust that"
	case retired.MatchString(name):
		reason = "Kubernetes no longer has the flag " + name
	default:
		d.ControlPlane().At(component, "args").Set(name, value)
	}
	for _, f := range value.origins() {
		f.Because(reason)
	}
}

// ConfigFile gives a component a file, named by a flag, that the source holds as YAML and not as text.
func (d *Draft) ConfigFile(component, name, flag string, config *Node) {
	d.ControlPlane().At(component).Add("files", Map{"name": name, "flag": flag, "content": AsText(config)})
}

// AsText returns a value as the text of a YAML file.
func AsText(value *Node) *Node {
	if value == nil {
		return nil
	}
	text, err := write(value)
	if err != nil {
		return nil // Its fields are then listed.
	}
	return Of(string(text), value.origins()...)
}

// Pairs returns a source mapping or list as the one value of a flag: a=1,b=2 or a,b.
func Pairs(f *source.Field) *Node {
	if list := Of(f); list == nil || list.data != nil {
		return list
	} else if list.fields == nil {
		return Of(strings.Join(f.Texts(), ","), f)
	}
	var pairs []string
	for _, entry := range f.Entries() {
		pairs = append(pairs, entry.Name()+"="+entry.Text())
	}
	slices.Sort(pairs)
	return Of(strings.Join(pairs, ","), f)
}

// List returns a comma-separated value as a list.
func List(f *source.Field) *Node {
	return Of(strings.FieldsFunc(f.Text(), func(r rune) bool { return r == ',' || r == ' ' }), f)
}
