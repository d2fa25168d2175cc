package draft

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/document"
	"slipway/internal/config/importer/source"
)

// WorkloadRole returns the rights of a service account. Until it has some, it is not written.
func (d *Draft) WorkloadRole(namespace, name string, from ...*source.Field) *Node {
	account := cmp.Or(namespace, "default") + "/" + name
	for _, role := range d.Spec.Get("workloadRoles").Items() {
		if role.Get("serviceAccount").String() == account {
			role.from = append(role.from, Of(true, from...).from...)
			return role
		}
	}
	role := Of(Map{"serviceAccount": account}, from...)
	d.Spec.Add("workloadRoles", role)
	return role
}

func (d *Draft) dropEmptyRoles() {
	roles := d.Spec.Get("workloadRoles")
	for _, role := range slices.Clone(roles.Items()) {
		if len(role.fields) == 1 {
			roles.remove(role)
			for _, f := range role.origins() {
				f.Because("the account has no rights on AWS; make it with your workloads")
			}
		}
	}
}

// Statements adds those of an IAM policy, or of a bare list of them. Either may be written as text.
func (n *Node) Statements(policy *source.Field) {
	if policy.Shape() == document.Single {
		for _, embedded := range policy.Embedded() {
			if embedded.Shape() == document.Single {
				embedded.Errorf("is no IAM policy")
				return
			}
			n.Statements(embedded)
		}
		return
	}
	if policy.Shape() == document.Mapping && policy.Get("Statement") != nil {
		policy.Get("Version").Carry()
		policy = policy.Get("Statement")
	}
	statements := []*source.Field{policy}
	if policy.Shape() != document.Mapping {
		statements = policy.Items()
	}
	for _, statement := range statements {
		n.Add("statements", statement)
	}
}

// Grant is what a well-known controller may do.
type Grant struct {
	// Managed names a policy of AWS's.
	Managed string
	// Actions holds, by resource, actions that are separated by spaces. In a resource, PARTITION stands for that.
	Actions map[string]string
	// Caveat says how it differs from what the source's tool grants.
	Caveat string
}

const changeRecords = "route53:ChangeResourceRecordSets"

// The grants that kOps and eksctl give by name.
var (
	ExternalDNS = Grant{Actions: map[string]string{"arn:PARTITION:route53:::hostedzone/*": changeRecords,
		"*": "route53:ListHostedZones route53:ListResourceRecordSets route53:ListTagsForResource"}}
	CertManager = Grant{Actions: map[string]string{"arn:PARTITION:route53:::hostedzone/*": changeRecords,
		"arn:PARTITION:route53:::change/*": "route53:GetChange",
		"*":                                "route53:ListHostedZonesByName route53:ListResourceRecordSets"}}
	LoadBalancerController = Grant{Caveat: "the load balancer controller's rights lack the conditions of upstream's policy, and so are wider; narrow them, or name that policy",
		Actions: map[string]string{"*": "elasticloadbalancing:* ec2:Describe* ec2:GetCoipPoolUsage ec2:GetSecurityGroupsForVpc ec2:CreateSecurityGroup ec2:DeleteSecurityGroup " +
			"ec2:AuthorizeSecurityGroupIngress ec2:RevokeSecurityGroupIngress ec2:CreateTags ec2:DeleteTags acm:DescribeCertificate acm:ListCertificates " +
			"iam:GetServerCertificate iam:ListServerCertificates cognito-idp:DescribeUserPoolClient wafv2:GetWebACL* wafv2:AssociateWebACL wafv2:DisassociateWebACL " +
			"waf-regional:GetWebACL* waf-regional:AssociateWebACL waf-regional:DisassociateWebACL shield:GetSubscriptionState shield:*Protection",
			"arn:PARTITION:iam::*:role/aws-service-role/elasticloadbalancing.amazonaws.com/*": "iam:CreateServiceLinkedRole"}}
)

// Grant adds a well-known set of rights to those of a pool or a service account.
func (d *Draft) Grant(rights *Node, grant Grant, from *source.Field) {
	partition := awsname.Partition(d.region())
	if grant.Managed != "" {
		rights.Add("policyARNs", "arn:"+partition+":iam::aws:policy/"+grant.Managed, from)
	}
	for _, resource := range slices.Sorted(maps.Keys(grant.Actions)) {
		statement := Of(Map{"Effect": "Allow", "Action": strings.Fields(grant.Actions[resource]),
			"Resource": strings.Replace(resource, "PARTITION", partition, 1)}, from)
		if grant.Caveat != "" && resource == "*" {
			statement.Todo(grant.Caveat)
		}
		rights.Add("statements", statement)
	}
}
