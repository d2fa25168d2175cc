package template

import (
	"slices"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/spec"
)

// The ports of the API's load balancer, and of the API servers behind it.
const (
	APIPort       = 443
	SSHPort       = 22
	apiServerPort = 6443
)

// apiAccess returns the ranges that may reach the API and SSH.
func (c *Cluster) apiAccess() []string {
	switch given := c.cloud().Network.APIAccess; {
	case len(given) > 0:
		return sortedSet(given)
	case c.Spec.IsPrivate():
		return []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"}
	default:
		return []string{anywhere}
	}
}

// addSecurityGroups makes each rule a resource of its own, so that the groups never change.
func (c *Cluster) addSecurityGroups(t *Template, vpc Value) {
	group := func(name, short, description string, tags ...map[string]string) Value {
		return t.output(name, t.add(name, securityGroup{GroupDescription: description, VPC: vpc, Tags: c.tags(short, tags...)}))
	}
	// Kubernetes opens ports for Services in the one group of an instance that has its tag.
	nodes := group(NodeGroupOutput, "nodes", "All nodes", c.owned(), map[string]string{awsname.NodesTag: "true"})
	plane := group(planeGroup, "control-plane", "The control plane")
	t.add("NodesFromNodes", ingress{Group: nodes, Protocol: "-1", Source: nodes})
	var bastion []string
	if c.cloud().Bastion != nil {
		bastion = c.Ranges()
	}
	if c.Spec.IsPrivate() || c.topology() == spec.Public || bastion != nil {
		t.allow("SSH", nodes, SSHPort, slices.Concat(c.apiAccess(), bastion))
	}
	if c.isEKS() {
		t.add("NodesFromControlPlane", ingress{Group: nodes, Protocol: "-1", Source: plane})
		t.add("APIFromNodes", tcp(plane, APIPort, nodes))
		if t.allow("API", plane, APIPort, bastion); c.Spec.IsPrivate() {
			t.allow("API", plane, APIPort, c.apiAccess())
		}
		return
	}
	balancer := group(balancerGroup, "api", "The load balancer of the API")
	t.allow("API", balancer, APIPort, c.apiAccess())
	t.add("APIFromBalancer", tcp(plane, apiServerPort, balancer))
	if !c.Spec.IsPrivate() {
		t.allow("BalancerSSH", balancer, SSHPort, c.apiAccess())
		t.add("SSHFromBalancer", tcp(plane, SSHPort, balancer))
	}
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
