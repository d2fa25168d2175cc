package spec

import (
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	kubeproxy "k8s.io/kube-proxy/config/v1alpha1"

	"slipway/internal/config/problem"
)

// DNS is the settings of cluster DNS.
type DNS struct {
	At       problem.Place     `json:"-"`
	Replicas *int              `json:"replicas,omitempty" doc:"How many CoreDNS pods. Left out: 2, or as many as you scale it to."`
	Forward  map[string]Values `json:"forward,omitempty" doc:"For each domain, the servers that answer for it, as IP or IP:PORT."`
}

func (d *DNS) check(serviceCIDR string, problems *problem.List) {
	const mostServers = 15 // CoreDNS's limit.
	if d.Replicas != nil && *d.Replicas < 1 {
		problems.Errorf(d.At.Field("replicas"), "must be 1 or more")
	}
	domains := newUnique("domain", problems)
	for _, written := range slices.Sorted(maps.Keys(d.Forward)) {
		at, domain := d.At.Field("forward").Field(written), Domain(written)
		switch {
		case domain == "":
			problems.Errorf(at, "all other names go to the nodes' own name servers; change those, or name a domain")
		case len(validation.IsDNS1123Subdomain(domain)) > 0:
			problems.Errorf(at, "%q is not a domain; write one like corp.example", written)
		case domain == "cluster.local" || domain == "svc.cluster.local" || domain == "local":
			problems.Errorf(at, "would hide the cluster's own names; name a narrower domain")
		}
		domains.add(domain, at)
		if servers := d.Forward[written]; len(servers) == 0 || len(servers) > mostServers {
			problems.Errorf(at, "needs 1 to %d servers", mostServers)
		}
		for i, server := range d.Forward[written] {
			checkNameServer(server, DNSAddress(serviceCIDR), at.Item(i), problems)
		}
	}
}

// Domain returns a domain as CoreDNS compares it.
func Domain(written string) string { return strings.ToLower(strings.TrimSuffix(written, ".")) }

func checkNameServer(server, clusterDNS string, at problem.Place, problems *problem.List) {
	address, _ := netip.ParseAddr(server)
	if withPort, err := netip.ParseAddrPort(server); err == nil && withPort.Port() != 0 {
		address = withPort.Addr()
	}
	switch {
	case !address.IsValid() || address.Zone() != "":
		problems.Errorf(at, "%q is not a name server; write one like 10.0.0.2 or 10.0.0.2:5353", server)
	case address.IsLoopback() || address.IsUnspecified() || address.String() == clusterDNS:
		problems.Errorf(at, "%s is cluster DNS itself, so queries would loop; name an address that pods can reach", address)
	}
}

// DNSAddress returns that of cluster DNS: by convention the tenth of the range.
func DNSAddress(serviceCIDR string) string { return ServiceAddress(serviceCIDR, 10) }

// ServiceAddress returns the nth address of the range of Services.
func ServiceAddress(serviceCIDR string, n int) string {
	prefix, _ := netip.ParsePrefix(serviceCIDR) // A mistake in it has its own error.
	address := prefix.Addr()
	for range n {
		address = address.Next()
	}
	return address.String()
}

// RunsKubeProxy reports whether the cluster has kube-proxy.
func (k Kubernetes) RunsKubeProxy() bool { return k.KubeProxy["enabled"] != false }

// KubeProxySettings returns the fields of KubeProxyConfiguration that the spec sets.
func (k Kubernetes) KubeProxySettings() map[string]any {
	settings := maps.Clone(k.KubeProxy)
	delete(settings, "enabled")
	return settings
}

func (k *Kubernetes) checkKubeProxy(problems *problem.List) {
	at, settings := k.At.Field("kubeProxy"), k.KubeProxySettings()
	if _, isBool := k.KubeProxy["enabled"].(bool); !isBool && k.KubeProxy["enabled"] != nil {
		problems.Errorf(at.Field("enabled"), "must be true or false")
	}
	if !k.RunsKubeProxy() && len(settings) > 0 {
		problems.Warnf(at, "its other fields have no effect with enabled: false")
	}
	for _, name := range []string{"apiVersion", "kind", "clusterCIDR", "hostnameOverride"} {
		if _, isSet := settings[name]; isSet {
			problems.Unreadablef(at.Field(name), "is set by Slipway; remove it")
		}
	}
	if mode, isText := settings["mode"].(string); isText {
		checkChoice(&mode, at.Field("mode"), problems, "nftables", "iptables", "ipvs")
	}
	checkAgainst("kube-proxy", reflect.TypeFor[kubeproxy.KubeProxyConfiguration](), settings, at, problems)
}
