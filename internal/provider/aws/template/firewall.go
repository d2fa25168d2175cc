package template

import (
	"fmt"
	"slices"
	"strconv"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
)

// The ports of the API's load balancer.
const (
	APIPort = 443
	SSHPort = 22
)

// InstanceConnectOutput is the id of the endpoint through which the CLI reaches nodes, if it has one.
const InstanceConnectOutput = "InstanceConnectEndpoint"

// apiTarget is the port of members to which the load balancer leads: that of their own balancers, which
// know which API servers are ready. To move an older cluster's there would take its API away for minutes.
func (c *Cluster) apiTarget() int {
	port := protocol.APIServerPort
	if c.Spec.HasProductionDefaults() {
		port = protocol.BalancerPort
	}
	number, _ := strconv.Atoi(port)
	return number
}

// membersStandApart reports whether they are outside the nodes' group. Others' rules may name that group, so an older cluster's stay in it.
func (c *Cluster) membersStandApart() bool { return !c.isEKS() && c.Spec.HasProductionDefaults() }

// balancesSSH reports whether the load balancer is the CLI's way to the nodes.
func (c *Cluster) balancesSSH() bool {
	return !c.isEKS() && !c.Spec.UsesInstanceConnect() && c.cloud().Bastion == nil && !c.Spec.IsPrivate() && c.topology() != spec.Public
}

// apiAccess returns the ranges that may reach the API.
func (c *Cluster) apiAccess() []string {
	switch given := c.cloud().Network.APIAccess; {
	case len(given) > 0:
		return sortedSet(given)
	case c.Spec.IsPrivate():
		return slices.Clone(spec.PrivateRanges)
	default:
		return []string{anywhere}
	}
}

// sshAccess returns the ranges from which nodes take SSH.
func (c *Cluster) sshAccess() []string {
	switch ranges := c.apiAccess(); {
	case c.Spec.UsesInstanceConnect():
		return nil
	case c.cloud().Bastion != nil && slices.Contains(ranges, anywhere):
		return slices.Concat(spec.PrivateRanges, c.Ranges())
	case c.cloud().Bastion != nil:
		return slices.Concat(ranges, c.Ranges())
	case c.Spec.IsPrivate() || c.topology() == spec.Public:
		return ranges
	default:
		return nil
	}
}

// addSecurityGroups makes each rule a resource of its own, so that the groups never change.
func (c *Cluster) addSecurityGroups(t *Template, vpc Value) {
	group := func(name, short, description string, tags ...map[string]string) Value {
		return t.output(name, t.add(name, securityGroup{GroupDescription: description, VPC: vpc, Tags: c.tags(short, tags...)}))
	}
	// Kubernetes opens ports for Services in the one group of an instance that has its tag.
	var owned map[string]string
	if c.membersStandApart() {
		owned = c.owned()
	}
	nodes := group(NodeGroupOutput, "nodes", "All nodes", c.owned(), map[string]string{awsname.NodesTag: "true"})
	plane := group(planeGroup, "control-plane", "The control plane", owned)
	t.add("NodesFromNodes", ingress{Group: nodes, Protocol: "-1", Source: nodes})
	if c.isEKS() || c.membersStandApart() {
		t.add("NodesFromControlPlane", ingress{Group: nodes, Protocol: "-1", Source: plane})
	}
	takeSSH := map[string]Value{"SSH": nodes}
	if c.membersStandApart() {
		takeSSH["ControlPlaneSSH"] = plane
		t.admitAllButEtcd(plane, nodes)
	}
	endpointGroups := c.addInstanceConnect(t, vpc)
	for name, to := range takeSSH {
		t.allow(name, to, SSHPort, c.sshAccess())
		for i, source := range endpointGroups {
			t.add(fmt.Sprint(name, "FromInstanceConnect", i+1), tcp(to, SSHPort, source))
		}
	}
	if c.isEKS() {
		t.add("APIFromNodes", tcp(plane, APIPort, nodes))
		if c.cloud().Bastion != nil {
			t.allow("API", plane, APIPort, c.Ranges())
		}
		if c.Spec.IsPrivate() {
			t.allow("API", plane, APIPort, c.apiAccess())
		}
		return
	}
	balancer := group(balancerGroup, "api", "The load balancer of the API")
	t.allow("API", balancer, APIPort, c.apiAccess())
	t.add("APIFromBalancer", tcp(plane, c.apiTarget(), balancer))
	if c.balancesSSH() {
		t.allow("BalancerSSH", balancer, SSHPort, c.apiAccess())
		t.add("SSHFromBalancer", tcp(plane, SSHPort, balancer))
	}
}

// admitAllButEtcd keeps workers, and so their pods, from ports 2379 to 2381 of members.
func (t *Template) admitAllButEtcd(plane, nodes Value) {
	t.add("ControlPlaneFromItself", ingress{Group: plane, Protocol: "-1", Source: plane})
	for name, rule := range map[string]ingress{
		"BelowEtcd": {Protocol: "tcp", FromPort: 1, ToPort: 2378}, "AboveEtcd": {Protocol: "tcp", FromPort: 2382, ToPort: 65535},
		"UDP": {Protocol: "udp", FromPort: 1, ToPort: 65535}, "ICMP": {Protocol: "icmp", FromPort: -1, ToPort: -1},
	} {
		rule.Group, rule.Source = plane, nodes
		t.add("ControlPlaneFromNodes"+name, rule)
	}
}

// addInstanceConnect returns the security groups of the endpoint, if the cluster uses one.
func (c *Cluster) addInstanceConnect(t *Template, vpc Value) (groups []Value) {
	subnets := c.SubnetsOf(spec.Machines{})
	if !c.Spec.UsesInstanceConnect() || len(subnets) == 0 {
		return nil
	}
	if c.VPC != nil && c.VPC.InstanceConnect != nil {
		t.output(InstanceConnectOutput, c.VPC.InstanceConnect.ID)
		for _, id := range sortedSet(c.VPC.InstanceConnect.SecurityGroups) {
			groups = append(groups, id)
		}
		return groups
	}
	groups = []Value{t.add(connectGroup, securityGroup{GroupDescription: "The Instance Connect Endpoint", VPC: vpc, Tags: c.tags("instance-connect")})}
	t.output(InstanceConnectOutput, t.add(InstanceConnectOutput,
		connectEndpoint{Subnet: c.inNetwork(subnets[0]), Groups: groups, Tags: c.tags("instance-connect")}))
	return groups
}

func tcp(group Value, port int, source Value) ingress {
	return ingress{Group: group, Protocol: "tcp", FromPort: port, ToPort: port, Source: source}
}

func (t *Template) allow(what string, group Value, port int, ranges []string) {
	for _, cidr := range ranges {
		rule := tcp(group, port, nil)
		rule.Range = cidr
		t.add(what+"From"+logicalName(cidr), rule)
	}
}
