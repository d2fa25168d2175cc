// Package eksctl reads eksctl's ClusterConfig.
package eksctl

import (
	"cmp"
	"slices"
	"strings"

	"slipway/internal/config/iam"
	"slipway/internal/config/importer/awsauth"
	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

// Knows reports whether a document is a ClusterConfig.
func Knows(doc *source.Field) bool {
	return doc.Get("kind").Is("ClusterConfig") && doc.InGroup("eksctl.io")
}

type reader struct {
	*draft.Draft
	// subnets are the VPC's, by the names that node groups use.
	subnets map[string]*source.Field
	// desired holds the size of each pool that is not its least.
	desired map[*draft.Node]*source.Field
}

// Read takes the documents into a draft.
func Read(d *draft.Draft, docs []*source.Field) {
	r := reader{d, map[string]*source.Field{}, map[*draft.Node]*source.Field{}}
	for _, doc := range docs {
		d.Claim(doc)
		d.Provider = "eks"
		d.Name(doc.Get("metadata.name"))
		d.Cloud().Set("region", draft.Text(doc.Get("metadata.region")))
		d.Tags(d.Cloud(), doc.Get("metadata.tags"))
		if version := doc.Get("metadata.version"); version != nil {
			d.Version(version.Text(), version)
		}
		d.Spec.At("kubernetes").Set("serviceCIDR", draft.Text(doc.Get("kubernetesNetworkConfig.serviceIPv4CIDR")))
		doc.Get("kubernetesNetworkConfig.ipFamily").CarryIf("IPv4")
		if protection := doc.Get("deletionProtection"); protection != nil {
			d.Spec.Set("deletionProtection", protection.True(), protection)
		}
		groups := slices.Concat(doc.Get("nodeGroups").Items(), doc.Get("managedNodeGroups").Items())
		r.network(doc, groups)
		for _, group := range groups {
			r.group(group, doc)
		}
		r.addons(doc)
		r.serviceAccounts(doc.Get("iam"))
		r.controlPlane(doc)
		r.keepDesiredSizes()
		r.access(doc)
		for _, path := range []string{"autoModeConfig.enabled", "vpc.autoAllocateIPv6", "privateCluster.skipEndpointCreation", "zonalShiftConfig.enabled"} {
			doc.Get(path).MootIf("false")
		}
		doc.Get("autoModeConfig").Because(source.Needed("Slipway has no Auto Mode; describe pools, and turn on platform.karpenter and platform.storage"))
		doc.Explain(reasons)
	}
}

var reasons = source.Reasons{
	"gitops":               source.Needed("put Flux's manifests under addons"),
	"fargateProfiles":      source.Needed("Slipway runs no pods on Fargate; see that a pool has room for them"),
	"remoteNetworkConfig":  source.Needed("Slipway has no hybrid nodes on EKS"),
	"outpost":              "Slipway makes clusters in a region only",
	"identityProviders":    source.Needed("Slipway signs people in to EKS by IAM only"),
	"vpc.autoAllocateIPv6": "Slipway's nodes are on IPv4",
	"privateCluster":       source.Needed("Slipway makes only the VPC endpoints that the cluster itself needs"),
	"accessConfig.bootstrapClusterCreatorAdminPermissions vpc.manageSharedNodeSecurityGroupRules vpc.extraCIDRs upgradePolicy": source.Moot,
}

func (r reader) network(doc *source.Field, groups []*source.Field) {
	vpc := doc.Get("vpc")
	for _, side := range []string{"private", "public"} {
		for _, subnet := range vpc.Get("subnets." + side).Entries() {
			r.subnets[subnet.Name()] = subnet
			r.Network().Add("subnetIDs", r.ID("subnet", subnet.Get("id")))
			if subnet.Get("id") == nil {
				r.Network().Add("zones", zoneOf(subnet))
			}
			subnet.Because(source.Moot)
		}
	}
	r.Network().AddEach("zones", doc.Get("availabilityZones"))
	r.VPC(vpc.Get("id"), vpc.Get("cidr"))
	r.APIAccess(vpc.Get("publicAccessCIDRs"))
	r.ControlPlane().AddEach("securityGroupIDs", vpc.Get("controlPlaneSecurityGroupIDs"))
	if public := vpc.Get("clusterEndpoints.publicAccess"); public.False() {
		r.ControlPlane().At("endpoint").Set("internal", true, public)
	}
	vpc.Get("clusterEndpoints.publicAccess").CarryIf("true")
	vpc.Get("clusterEndpoints.privateAccess").Carry()
	r.ControlPlane().AddEach("securityGroupIDs", vpc.Get("securityGroup"))
	r.topology(doc.Get("privateCluster"), groups)
	r.nat(vpc.Get("nat.gateway"))
}

// zoneOf returns "" if the subnet does not say.
func zoneOf(subnet *source.Field) string {
	if zone := cmp.Or(subnet.Get("az").Text(), subnet.Name()); draft.IsZone(zone) {
		return zone
	}
	return ""
}

// nat keeps eksctl's default, which is one gateway for all zones.
func (r reader) nat(gateway *source.Field) {
	switch {
	case r.Network().Get("topology") != nil || r.Network().Get("vpcID") != nil || r.Network().Get("subnetIDs") != nil:
		gateway.Because(source.Moot)
	case gateway == nil || gateway.Is("Single"):
		r.Network().Set("sharedNAT", true, gateway)
	default:
		gateway.CarryIf("HighlyAvailable")
		gateway.Because("private nodes reach AWS and registries through NAT gateways")
	}
}

func (r reader) topology(private *source.Field, groups []*source.Field) {
	isPrivate := func(group *source.Field) bool { return group.Get("privateNetworking").True() }
	switch skip := private.Get("skipEndpointCreation"); {
	case private.Get("enabled").True():
		r.Network().Set("topology", "isolated", private.Get("enabled"))
		if skip.True() {
			r.Network().Set("skipEndpoints", true, skip)
		}
	case len(groups) > 0 && !slices.ContainsFunc(groups, isPrivate):
		r.Network().Set("topology", "public")
	}
	private.Get("enabled").CarryIf("false")
	for _, group := range groups {
		group.Get("privateNetworking").Carry()
		if !isPrivate(group) && slices.ContainsFunc(groups, isPrivate) {
			group.Notef("its nodes become private like the others', since all pools share one topology")
		}
	}
}

func (r reader) access(doc *source.Field) {
	for _, mapping := range doc.Get("iamIdentityMappings").Items() {
		switch {
		case len(mapping.Entries()) == 0:
			mapping.Refuse(source.Needed("its values are blanked out"))
		case mapping.Get("account") != nil:
			mapping.Refuse(awsauth.WholeAccounts)
		case mapping.Get("serviceName") != nil:
			mapping.Refuse("Slipway maps no AWS service by name; map its role, and put its RBAC under addons")
		default:
			awsauth.Add(r.Draft, mapping)
			mapping.Get("noDuplicateARNs").Carry()
		}
	}
	doc.Get("accessConfig.authenticationMode").Carry() // It follows from the mappings.
	for _, entry := range doc.Get("accessConfig.accessEntries").Items() {
		r.accessEntry(entry)
	}
}

func (r reader) accessEntry(entry *source.Field) {
	if kind := entry.Get("type"); kind != nil && !kind.Is("STANDARD") {
		entry.Refuse(awsauth.OldNodes)
		return
	}
	if entry.Get("principalARN").Text() == "" {
		entry.Errorf("names no role or user; give it a principalARN")
		return
	}
	mapping := draft.Of(draft.Map{"username": draft.Text(entry.Get("kubernetesUsername")), "backend": iam.AccessEntries}, entry.Get("type"))
	mapping.AddEach("groups", entry.Get("kubernetesGroups"))
	for _, policy := range entry.Get("accessPolicies").Items() {
		arn, scope := policy.Get("policyARN"), policy.Get("accessScope.type")
		if strings.HasSuffix(arn.Text(), "/AmazonEKSClusterAdminPolicy") && scope.Is("cluster") {
			mapping.Add("groups", "system:masters", arn, scope)
		}
		policy.Because(source.Needed("of the access policies, only the cluster's admin has a group; bind a group with RBAC under addons"))
	}
	awsauth.AddFor(r.Draft, entry.Get("principalARN"), mapping)
}
