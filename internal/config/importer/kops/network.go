package kops

import (
	"net"
	"slices"
	"strings"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

func (r *reader) network(spec *source.Field) {
	// v1alpha3 moved these under networking.
	get := func(name string) *source.Field { return spec.Get(name, "networking."+name) }
	r.ranges(get("podCIDR"), get("serviceClusterIPRange"), get("nonMasqueradeCIDR"))
	r.endpoint(spec)
	r.podNetwork(spec.Get("networking"))
	if r.Provider != "aws" {
		return
	}
	r.Tags(r.Cloud(), spec.Get("cloudLabels"))
	r.readSubnets(get("subnets"))
	r.VPC(get("networkID"), get("networkCIDR"))
	r.APIAccess(spec.Get("kubernetesApiAccess", "api.access"))
	get("topology").Explain(source.Reasons{"bastion": noBastion, "dns masters nodes": source.Moot})
	balancer := spec.Get("api.loadBalancer")
	balancer.Explain(source.Reasons{"class idleTimeoutSeconds crossZoneLoadBalancing useForInternalApi subnets": source.Moot,
		"sslCertificate sslPolicy": "the API shows a certificate of the cluster's own CA"})
	spec.Explain(source.Reasons{"dnsZone masterInternalName api.dns": source.Moot, "api.loadBalancer": "Slipway makes the API's load balancer in its own way"})
}

const noBastion = "Slipway needs no bastion; slipway exec reaches a node"

func (r *reader) ranges(pods, services, both *source.Field) {
	kubernetes := r.Spec.At("kubernetes")
	kubernetes.Set("podCIDR", draft.Text(pods))
	kubernetes.Set("serviceCIDR", draft.Text(services))
	if both.Is("100.64.0.0/10") { // kOps's default, which it divides so.
		kubernetes.Default("podCIDR", draft.Of("100.96.0.0/11", both))
		kubernetes.Default("serviceCIDR", draft.Of("100.64.0.0/13", both))
	}
	both.Because("set kubernetes.podCIDR and serviceCIDR, which are IPv4")
}

func (r *reader) endpoint(spec *source.Field) {
	endpoint, name := r.ControlPlane().At("endpoint"), spec.Get("masterPublicName", "api.publicName")
	if !strings.HasSuffix(name.Text(), ".k8s.local") {
		endpoint.Set("name", draft.Text(name).Todo("Slipway makes no DNS record; point this name at the API, or remove it"))
	}
	name.Because(source.Moot)
	endpoint.AddEach("extraSANs", spec.Get("additionalSANs", "api.additionalSANs"))
	kind := spec.Get("api.loadBalancer.type")
	kind.CarryIf("Public")
	if kind.Is("Internal") {
		endpoint.Set("internal", true, kind)
	}
}

func (r *reader) readSubnets(list *source.Field) {
	subnets := list.Items()
	isPublic := !slices.ContainsFunc(subnets, func(subnet *source.Field) bool { return !subnet.Get("type").Is("Public", "Utility") })
	for _, subnet := range subnets {
		r.subnets[subnet.Get("name").Text()] = subnet
		subnet.Get("name").Carry()
		if kind := subnet.Get("type"); isPublic {
			r.Network().Set("topology", "public", kind)
		} else {
			kind.CarryIf("Private", "Utility")
			kind.Because("all nodes are in private IPv4 subnets")
		}
		r.Network().Add("zones", draft.Text(subnet.Get("zone")))
		r.Network().Add("subnetIDs", r.ID("subnet", subnet.Get("id")))
		subnet.Explain(source.Reasons{
			"cidr":                    source.Moot,
			"ipv6CIDR":                "Slipway's nodes are on IPv4",
			"egress additionalRoutes": "a new VPC gets its own routes; to keep yours, name vpcID and subnetIDs",
		})
	}
}

func (r *reader) proxy(proxy *source.Field) {
	host, port := proxy.Get("httpProxy.host"), proxy.Get("httpProxy.port")
	if host == nil {
		return
	}
	address := host.Text()
	if !strings.Contains(address, "://") {
		address = "http://" + strings.TrimSuffix(net.JoinHostPort(address, port.Text()), ":")
	} else if port != nil {
		address += ":" + port.Text()
	}
	r.Spec.At("node").Set("proxy", draft.Map{"http": draft.Of(address, host, port), "https": draft.Of(address, host, port),
		"noProxy": draft.List(proxy.Get("excludes"))})
}
