package template

import (
	"slipway/internal/aws/awsname"
	"slipway/internal/config/builtin"
)

// controlPlaneRights are for the programs that run there with the instance's role.
func (c *Cluster) controlPlaneRights() []statement {
	rights := []statement{allow("AdmitNodes", everything, "ec2:DescribeInstances")}
	for _, addon := range builtin.Wanted(&c.Spec) {
		rights = append(rights, c.rightsOf(addon)...)
	}
	if c.Spec.Backup != nil {
		rights = append(rights,
			allow("KeepBackups", []Value{c.object(awsname.BackupDir, "*")}, "s3:DeleteObject", "s3:DeleteObjectVersion", "s3:PutObject"),
			allow("ListBackups", []Value{c.arn("s3", "", "", c.Folder().Bucket)}, "s3:ListBucket", "s3:ListBucketVersions").
				when("StringLike", "s3:prefix", c.Folder().Key(awsname.BackupDir, "*")))
	}
	return rights
}

// rightsOf returns the statements that a built-in add-on needs.
func (c *Cluster) rightsOf(addon builtin.Addon) (statements []statement) {
	if addon.Rights == nil {
		return nil
	}
	for _, right := range addon.Rights(c.name()) {
		s := allow(right.Name, everything, right.Actions...)
		if right.InEC2 != "" {
			s.Resource = []Value{c.arn("ec2", c.cloud().Region, "*", right.InEC2)}
		}
		if right.Key != "" {
			s = s.when("StringEquals", right.Key, right.Values...)
		}
		statements = append(statements, s)
	}
	return statements
}
