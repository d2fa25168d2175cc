package template

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"slipway/internal/config/spec"
)

// Outputs of the control plane's stack.
const (
	BalancerOutput = "BalancerName"
	// TargetGroupsOutput lists, between spaces, the user's target groups that members are in.
	TargetGroupsOutput = "TargetGroups"
	// InstanceOutput and VolumeOutput are those of a member's own stacks.
	InstanceOutput = "Instance"
	VolumeOutput   = "Volume"
)

// EtcdDevice is where a member's volume is attached.
const EtcdDevice = "/dev/sdf"

// controlPlane holds all that outlasts a member's machine, but for its volume.
func (c *Cluster) controlPlane() *Template {
	t, pool := c.newTemplate("The control plane's role, addresses and load balancer"), c.Spec.AllPools()[0]
	c.addRole(t, pool, c.controlPlaneRights()...)
	groups := append(ownGroups(pool.Machines), c.from(t, NetworkPart, planeGroup))
	if !c.membersStandApart() {
		groups = slices.Insert(groups, 0, c.from(t, NetworkPart, NodeGroupOutput))
	}
	var addresses []Value
	for i, s := range c.Members() {
		output := func(what string, value Value) Value { return t.output(MemberOutput(i+1, what), value) }
		name := MemberOutput(i+1, "Interface")
		output("Interface", t.add(name, networkInterface{Subnet: output("Subnet", t.subnet(s)), GroupSet: groups, Tags: c.tags(MachinePart(i + 1))}))
		addresses = append(addresses, output("Address", attribute(name, "PrimaryPrivateIpAddress")))
		if s.Zone != "" {
			output("Zone", s.Zone)
		}
	}
	scheme := "internet-facing"
	if c.Spec.IsPrivate() {
		scheme = "internal"
	}
	balancer := t.add("Balancer", loadBalancer{Type: "network", Scheme: scheme, Subnets: t.subnets(c.BalancerSubnets()), Tags: c.tags("api"),
		SecurityGroups:         []Value{c.from(t, NetworkPart, balancerGroup)},
		LoadBalancerAttributes: []tag{{Key: "load_balancing.cross_zone.enabled", Value: "true"}}})
	t.output(BalancerOutput, attribute("Balancer", "DNSName"))
	forward := func(what string, from, to int, keepsAddresses bool) {
		group := targetGroup{VPC: c.from(t, NetworkPart, VPCOutput), TargetType: "ip", Protocol: "TCP", Port: to, HealthCheckProtocol: "TCP",
			HealthCheckIntervalSeconds: 10, HealthCheckTimeoutSeconds: 5, HealthyThresholdCount: 2, UnhealthyThresholdCount: 2,
			Tags: c.tags(strings.ToLower(what)),
			TargetGroupAttributes: []tag{{Key: "deregistration_delay.timeout_seconds", Value: "10"},
				{Key: "preserve_client_ip.enabled", Value: strconv.FormatBool(keepsAddresses)}}}
		for _, address := range addresses {
			group.Targets = append(group.Targets, target{address, to})
		}
		t.add(what+"Listener", listener{LoadBalancerArn: balancer, Protocol: "TCP", Port: from,
			DefaultActions: []action{{"forward", t.add(what+"Targets", group)}}})
	}
	// A member that calls the balancer would never get an answer from itself if its address were kept.
	forward("API", APIPort, c.apiTarget(), false)
	if c.balancesSSH() {
		// sshd shuts out an address after a few failed logins, so strangers must not share one with the CLI.
		forward("SSH", SSHPort, SSHPort, true)
	}
	if len(pool.TargetGroupARNs) > 0 {
		t.output(TargetGroupsOutput, strings.Join(sortedSet(pool.TargetGroupARNs), " "))
	}
	return t
}

func (c *Cluster) nodeGroups(t *Template, machines spec.Machines) []Value {
	return append([]Value{c.from(t, NetworkPart, NodeGroupOutput)}, ownGroups(machines)...)
}

func ownGroups(machines spec.Machines) (groups []Value) {
	for _, id := range sortedSet(machines.SecurityGroupIDs) {
		groups = append(groups, id)
	}
	return groups
}

// Etcd is a member's volume. Deleting the stack leaves a snapshot.
func (c *Cluster) Etcd(member int) *Template {
	t := c.newTemplate(fmt.Sprint("The etcd volume of control-plane member ", member))
	plane, zone := c.Spec.ControlPlane, c.from(t, ControlPlanePart, MemberOutput(member, "Zone"))
	t.pinZones()
	t.output(VolumeOutput, t.add("Volume", volume{AvailabilityZone: zone, Size: 20, VolumeType: "gp3", Encrypted: true,
		KMSKey: plane.KMSKey, Tags: c.tags(EtcdPart(member), plainTags(plane.Tags))}))
	t.Resources["Volume"].DeletionPolicy, t.Resources["Volume"].UpdateReplacePolicy = "Snapshot", "Snapshot"
	return t
}

// Machine is a member's instance. Its stack is never changed, only made anew.
func (c *Cluster) Machine(member int, instanceType string, userData []byte, shape map[string]string) (*Template, error) {
	t, pool := c.newTemplate(fmt.Sprint("The instance of control-plane member ", member)), c.Spec.AllPools()[0]
	common, err := c.launch(t, pool, userData)
	common.InstanceType = instanceType
	made := t.output(InstanceOutput, t.add("Instance", instance{launch: common, IamInstanceProfile: c.profileName(pool), PropagateTagsToVolumeOnCreation: true,
		NetworkInterfaces: []attachedInterface{{"0", c.from(t, ControlPlanePart, MemberOutput(member, "Interface"))}},
		Tags:              c.tags(MachinePart(member), c.instanceTags(pool), shapeTags(shape, Shape(pool)))}))
	t.add("EtcdAttachment", volumeAttachment{Device: EtcdDevice, Instance: made, Volume: c.from(t, EtcdPart(member), VolumeOutput)})
	return t, err
}
