package aws

import (
	"strings"
	"testing"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/provider"
)

// withoutPosition returns what follows the file's name, line and column; "" for no error.
func withoutPosition(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()[max(strings.Index(err.Error(), "spec."), 0):]
}

func (r *rig) expectRefusal(fields, want string) {
	r.t.Helper()
	p, needs := r.open(fields)
	_, err := p.Survey(r.t.Context(), needs)
	problemtest.Equal(r.t, withoutPosition(err), want)
	expect(r.t, r.changes, nil)
}

func TestWhatWouldFailIsFoundBeforeAnyChange(t *testing.T) {
	for _, c := range []struct{ name, fields, want string }{
		{"an unknown zone", "provider: {aws: {region: eu-west-1, network: {zones: [eu-west-1z]}}}",
			"spec.provider.aws.network.zones[0]: this account has no zone eu-west-1z; use eu-west-1a, eu-west-1b, eu-west-1c, eu-west-1d"},
		{"a pool outside the zones", onAWS + "pools: [{name: a, zones: [eu-west-1d]}]",
			"spec.pools[0].zones[0]: has no subnet for these machines; use eu-west-1a, eu-west-1b, eu-west-1c"},
		{"an unknown image", onAWS + "pools: [{name: a, image: ami-0000dead}]",
			"spec.pools[0].image: there is no image ami-0000dead in eu-west-1 that this account may use; name another by its id"},
		{"an image of another architecture", onAWS + "pools: [{name: a, image: ami-00000002, instanceTypes: [m7g.large]}]",
			"spec.pools[0].image: ami-00000002 is for amd64, but m7g.large is arm64"},
		{"an unknown type", onAWS + "pools: [{name: a, instanceTypes: [m7i.lrage]}]",
			"spec.pools[0].instanceTypes[0]: AWS offers no m7i.lrage in eu-west-1a, eu-west-1b, eu-west-1c; use another type"},
		{"an unknown VPC", strings.Replace(inVPC("subnetIDs: [subnet-0000000a]"), "vpc-00000001", "vpc-000000ff", 1),
			"spec.provider.aws.network.vpcID: this account has no such VPC in eu-west-1"},
		{"an unknown security group", inVPC("subnetIDs: [subnet-0000000a]") + "pools: [{name: a, securityGroupIDs: [sg-000000ff]}]",
			"spec.pools[0].securityGroupIDs[0]: vpc-00000001 has no security group sg-000000ff"},
		{"a zone with no subnet", inVPC("subnetIDs: [subnet-0000000a], zones: [eu-west-1a, eu-west-1b]"),
			"spec.provider.aws.network.zones[1]: subnetIDs have no private subnet in eu-west-1b; add one"},
		{"a pool in a public subnet", inVPC("subnetIDs: [subnet-0000000a, subnet-0000001a]") + "pools: [{name: a, subnetIDs: [subnet-0000001a]}]",
			"spec.pools[0].subnetIDs[0]: is public, but the topology nat has its nodes in private subnets"},
		{"no public addresses", inVPC("topology: public, subnetIDs: [subnet-0000001a]"),
			"spec.controlPlane: needs public addresses, but subnet-0000001a does not assign them; turn that on, or use another subnet"},
		{"an unknown subnet", inVPC("subnetIDs: [subnet-000000ff]"), "spec.provider.aws.network.subnetIDs[0]: vpc-00000001 has no subnet subnet-000000ff"},
		{"a subnet in the wrong zone", inVPC("subnetIDs: [subnet-0000000a, subnet-0000000b], zones: [eu-west-1a]"),
			"spec.provider.aws.network.subnetIDs[1]: is in eu-west-1b, which is not among the zones eu-west-1a"},
		{"no private subnet", inVPC("subnetIDs: [subnet-0000001a]"),
			"spec.provider.aws.network.subnetIDs: have no private subnet, where the topology nat has its nodes; a public one has a route to an internet gateway"},
		{"no subnet for the balancer", inVPC("subnetIDs: [subnet-0000000b, subnet-0000001a]"),
			"spec.provider.aws.network.subnetIDs: have no public subnet in eu-west-1b for the API's load balancer; add one, or set controlPlane.endpoint.internal"},
		{"a VPC in the pods' range", inVPC("subnetIDs: [subnet-0000000a]") + "kubernetes: {podCIDR: 172.20.0.0/16}",
			"spec.kubernetes.podCIDR: 172.20.0.0/16 overlaps the VPC's 172.20.0.0/16; use another range"},
		{"EKS in one zone", strings.Replace(inVPC("subnetIDs: [subnet-0000000a, subnet-0000001a]"), "aws", "eks", 1) + "pools: [{name: a}]",
			"spec.controlPlane: has subnets in eu-west-1a alone, but EKS needs two zones"},
	} {
		t.Run(c.name, func(t *testing.T) { newRig(t).expectRefusal(c.fields, c.want) })
	}
}

func TestWhatWouldReplaceTheControlPlaneIsRefused(t *testing.T) {
	r := newRig(t)
	r.apply(onAWS)
	const why = ", since the control plane would lose its addresses; change it back, or create a new cluster"
	for fields, want := range map[string]string{
		"provider: {aws: {region: eu-west-1, network: {cidr: 10.41.0.0/16}}}":  "spec.provider.aws.network.cidr: cannot change from 10.40.0.0/16 to 10.41.0.0/16" + why,
		"provider: {aws: {region: eu-west-1, network: {topology: public}}}":    "spec.provider.aws.network.topology: cannot change from nat to public" + why,
		"provider: {aws: {region: eu-west-1, network: {zones: [eu-west-1a]}}}": "spec.provider.aws.network.zones: cannot change from eu-west-1a, eu-west-1b, eu-west-1c to eu-west-1a" + why,
		onAWS + "controlPlane: {endpoint: {internal: true}}":                   "spec.controlPlane.endpoint.internal: cannot change from false to true" + why,
		onAWS + "controlPlane: {zones: [eu-west-1b]}": "spec.controlPlane: would move dev-control-plane-1 out of id-PrivateSubnetA in eu-west-1a, " +
			"and so replace its address and etcd's data; change it back, or create a new cluster",
	} {
		r.expectRefusal(fields, want)
	}
	r.expectNoChanges("provider: {aws: {region: eu-west-1, network: {zones: [eu-west-1c, eu-west-1a, eu-west-1b]}}}")

	r.memory = nil
	r.expectRefusal("provider: {aws: {region: eu-west-1, network: {cidr: 10.41.0.0/16}}}",
		"the stack slipway-dev-network has another VPC or other subnets than the spec, and the control plane would lose its addresses; give network its earlier fields")
}

func TestIsolatedNodesPullFromNoOtherRegion(t *testing.T) {
	const image = "111122223333.dkr.ecr.us-east-1.amazonaws.com/pause:3"
	for network, want := range map[string]string{
		"isolated":                      "spec.controlPlane: needs the image " + image + " from us-east-1, but isolated nodes reach only eu-west-1; copy it there",
		"isolated, skipEndpoints: true": "",
		"nat":                           "",
	} {
		p, needs := newRig(t).open(topology("aws", network))
		needs.Pools["control-plane"] = provider.PoolNeeds{Images: []string{image, strings.Replace(image, "us-east-1", "eu-west-1", 1), "r.test/pause:3"}}
		_, err := p.Survey(t.Context(), needs)
		problemtest.Equal(t, withoutPosition(err), want)
	}
}
