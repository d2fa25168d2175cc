package template

import "slipway/internal/aws/awsname"

// passPoolRoles lets Karpenter launch instances with the roles of its own pools, and with no other.
func (c *Cluster) passPoolRoles(t *Template) []statement {
	var roles []Value
	for _, pool := range c.Spec.Pools {
		switch {
		case !pool.HasKarpenter():
		case pool.InstanceProfile != "":
			roles = append(roles, t.known(c.Profiles[pool.InstanceProfile], logicalName(pool.Name)+"RoleArn"))
		default:
			roles = append(roles, inOwnAccount(c.arn("iam", "", awsname.OwnAccount, "role/"+c.roleName(pool.Name)))...)
		}
	}
	if roles == nil {
		return nil
	}
	return []statement{allow("PassPoolRoles", roles, "iam:PassRole").when("StringEquals", "iam:PassedToService", "ec2.amazonaws.com", "ec2.amazonaws.com.cn")}
}

// addInterruptionQueue gathers the region's events about instances. Karpenter picks out its own.
func (c *Cluster) addInterruptionQueue(t *Template) {
	const resource = "InterruptionQueue"
	name, arn := awsname.InterruptionQueue(c.name()), attribute(resource, "Arn")
	made := t.add(resource, queue{QueueName: name, MessageRetentionPeriod: 300, SqsManagedSseEnabled: true})
	t.add("Interruptions", eventRule{Name: name, Targets: []eventTarget{{"queue", arn}}, EventPattern: map[string][]string{
		"source": {"aws.ec2", "aws.health"},
		"detail-type": {"AWS Health Event", "EC2 Capacity Reservation Instance Interruption Warning", "EC2 Instance Rebalance Recommendation",
			"EC2 Instance State-change Notification", "EC2 Spot Instance Interruption Warning"}}})
	send := allow("SendEvents", []Value{arn}, "sqs:SendMessage")
	send.Principal = map[string]Value{"Service": "events.amazonaws.com"}
	t.add(resource+"Policy", queuePolicy{Queue: made, PolicyDocument: documentOf([]statement{send})})
}
