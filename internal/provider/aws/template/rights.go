package template

import (
	"slices"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/builtin"
	"slipway/internal/config/spec"
)

// controlPlaneRights are for the programs that run there with the instance's role.
func (c *Cluster) controlPlaneRights() []statement {
	rights := []statement{allow("AdmitNodes", everything, "ec2:DescribeInstances")}
	for _, addon := range builtin.Wanted(&c.Spec) {
		if !slices.ContainsFunc(builtin.WithOwnRoles(&c.Spec), func(other builtin.Addon) bool { return other.Name == addon.Name }) {
			rights = append(rights, c.rightsOf(addon)...)
		}
	}
	if c.Spec.Repairs() {
		rights = append(rights, allow("RepairNodes", everything, "autoscaling:SetInstanceHealth").when("StringEquals",
			"aws:ResourceTag/"+awsname.ClusterTag, c.name()))
	}
	schedule := c.Spec.BackupSchedule()
	if schedule.Every != 0 {
		rights = append(rights,
			allow("KeepBackups", []Value{c.object(awsname.BackupDir, "*")}, "s3:DeleteObject", "s3:DeleteObjectVersion", "s3:PutObject"),
			allow("ListBackups", []Value{c.arn("s3", "", "", c.Folder().Bucket)}, "s3:ListBucket", "s3:ListBucketVersions").
				when("StringLike", "s3:prefix", c.Folder().Key(awsname.BackupDir, "*")))
	}
	if to, err := awsname.ParseFolder(schedule.To.Address, ""); err == nil && c.Spec.Backup.Credentials == nil && schedule.To.Endpoint == "" {
		rights = append(rights,
			allow("CopyBackups", []Value{c.arn("s3", "", "", to.Bucket+"/"+to.Key("*"))}, "s3:DeleteObject", "s3:PutObject"),
			allow("ListCopies", []Value{c.arn("s3", "", "", to.Bucket)}, "s3:ListBucket").when("StringLike", "s3:prefix", to.Key("*")))
	}
	return rights
}

// rightsOf returns the statements that a built-in add-on needs.
func (c *Cluster) rightsOf(addon builtin.Addon) (statements []statement) {
	if addon.Rights == nil {
		return nil
	}
	for _, right := range addon.Rights(c.Cluster) {
		s := allow(right.Name, everything, right.Actions...)
		if right.Resources != nil {
			s.Resource = inOwnAccount(right.Resources...)
		}
		s.Condition = right.Conditions
		statements = append(statements, s)
	}
	return statements
}

// groupRights let a pool's nodes speak to their own group.
func (c *Cluster) groupRights(pool spec.Pool) (rights []statement) {
	group := []Value{c.arn("autoscaling", c.cloud().Region, "*", "autoScalingGroup:*:autoScalingGroupName/"+awsname.Group(c.name(), pool.Name))}
	if c.Spec.DrainsOnTermination(pool) {
		rights = append(rights, allow("EndDrain", group, "autoscaling:CompleteLifecycleAction"))
	}
	if c.isEKS() && c.Spec.RepairAfter(pool) > 0 {
		rights = append(rights, allow("RepairNodes", group, "autoscaling:SetInstanceHealth"))
	}
	return rights
}
