package template

import (
	"slices"
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/builtin"
	"slipway/internal/config/spec"
)

// HasEndpoints reports whether nodes reach AWS through VPC endpoints that Slipway sees to.
func (c *Cluster) HasEndpoints() bool {
	return c.topology() == spec.Isolated && !c.cloud().Network.SkipEndpoints
}

// services lists what nodes and Slipway's add-ons call, besides S3.
func (c *Cluster) services() []string {
	services := []string{"ec2", "sts"}
	need := func(needed bool, more ...string) {
		if needed {
			services = append(services, more...)
		}
	}
	karpenter := slices.ContainsFunc(c.Spec.Pools, func(pool spec.Pool) bool { return pool.HasKarpenter() })
	for _, addon := range builtin.Wanted(&c.Spec) {
		services = append(services, addon.Endpoints...)
	}
	need(c.isEKS() || isInECR(c.Spec.Registry.URL), "ecr.api", "ecr.dkr")
	need(karpenter, "ssm", "sqs")
	need(c.isEKS() && (karpenter || c.Spec.Platform.Karpenter != nil), "eks")
	need(c.isEKS() && (karpenter || c.hasPodIdentities()), "eks-auth")
	need(c.Spec.Repairs() || slices.ContainsFunc(c.Spec.Pools, c.Spec.DrainsOnTermination), "autoscaling")
	for _, pool := range c.Needs.Pools {
		need(slices.ContainsFunc(pool.Images, isInECR), "ecr.api", "ecr.dkr")
		for _, remote := range pool.Remotes {
			services = append(services, serviceOf(remote))
		}
	}
	return sortedSet(services)
}

func isInECR(image string) bool {
	_, _, isECR := awsname.ParseECR(image)
	return isECR
}

// ServicePrefix comes before a service's name in that of its endpoint.
func (c *Cluster) ServicePrefix() string { return "com.amazonaws." + c.cloud().Region + "." }

func (c *Cluster) addEndpoints(t *Template, vpc Value) {
	// The gateway costs nothing, and keeps boots, backups and ECR's layers off the NAT gateways.
	sparesNAT := c.VPC == nil && c.topology() == spec.NAT && c.Spec.HasProductionDefaults()
	if !c.HasEndpoints() && !sparesNAT {
		return
	}
	add := func(service string, e endpoint) {
		e.VPC, e.ServiceName, e.Tags = vpc, c.ServicePrefix()+service, c.tags(service)
		name := "Endpoint" + logicalName(service)
		t.output(name, t.add(name, e))
	}
	if tables := c.tablesWithoutS3(t); tables != nil {
		add("s3", endpoint{VpcEndpointType: "Gateway", Tables: tables})
	}
	if !c.HasEndpoints() {
		return
	}
	var subnets []Value
	for _, s := range onePerZone(c.SubnetsOf(spec.Machines{})) {
		subnets = append(subnets, c.inNetwork(s))
	}
	for _, service := range c.services() {
		if c.VPC != nil && slices.Contains(c.VPC.Served, service) {
			continue
		}
		// Private DNS sends the whole VPC to an endpoint, so all of it must get in.
		group := t.add(endpointGroup, securityGroup{GroupDescription: "VPC endpoints", VPC: vpc, Tags: c.tags("endpoints")})
		t.allow("Endpoints", group, 443, c.Ranges())
		add(service, endpoint{VpcEndpointType: "Interface", PrivateDNS: true, Subnets: subnets, Groups: []Value{group}})
	}
}

// tablesWithoutS3 returns the route tables of nodes that have no way to S3 yet.
func (c *Cluster) tablesWithoutS3(t *Template) []Value {
	subnets := c.SubnetsOf(spec.Machines{})
	var tables []Value
	if c.VPC == nil {
		for _, s := range subnets {
			tables = append(tables, ref(privateRoutes(s)))
		}
		return tables
	}
	for _, pool := range c.Spec.AllPools() {
		subnets = append(subnets, c.SubnetsOf(pool.Machines)...)
	}
	var ids []string
	for _, s := range subnets {
		ids = append(ids, s.RouteTable)
	}
	for _, id := range sortedSet(ids) {
		if !slices.Contains(c.VPC.ServedTables, id) && !slices.Contains(c.VPC.Served, "s3") {
			tables = append(tables, t.known(id, "RouteTable"))
		}
	}
	return tables
}

// RetainEndpoints has a deployed network's endpoints outlive its stack, and returns their names in it.
func (t *Template) RetainEndpoints() (endpoints []string) {
	for name, r := range t.Resources {
		isEndpoint := r.Type == "AWS::"+endpoint{}.kind() || r.Type == "AWS::"+connectEndpoint{}.kind()
		if isEndpoint {
			endpoints = append(endpoints, name)
		}
		if isEndpoint || name == endpointGroup || name == connectGroup || strings.HasPrefix(name, "EndpointsFrom") {
			// CloudFormation may take a new policy alone for no change.
			r.DeletionPolicy, r.Metadata = "Retain", map[string]any{"Kept": "for other clusters"}
		}
	}
	return sortedSet(endpoints)
}
