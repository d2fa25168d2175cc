package eksctl

import (
	"path"
	"strings"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

// grants holds, in lower case, the names of withAddonPolicies and of wellKnownPolicies.
var grants = map[string]draft.Grant{
	"imagebuilder": {Managed: "AmazonEC2ContainerRegistryPowerUser"}, "cloudwatch": {Managed: "CloudWatchAgentServerPolicy"},
	"efscsicontroller": {Managed: efsDriverPolicy}, "xray": {Managed: "AWSXRayDaemonWriteAccess"},
	"externaldns": draft.ExternalDNS, "certmanager": draft.CertManager,
	"awsloadbalancercontroller": draft.LoadBalancerController, "albingress": draft.LoadBalancerController,
	"efs": {Actions: map[string]string{"*": "elasticfilesystem:* ec2:DescribeSubnets ec2:CreateNetworkInterface ec2:DeleteNetworkInterface " +
		"ec2:DescribeNetworkInterfaces ec2:DescribeNetworkInterfaceAttribute ec2:ModifyNetworkInterfaceAttribute"}},
	"fsx": {Actions: map[string]string{"*": "fsx:*",
		"arn:PARTITION:iam::*:role/aws-service-role/*fsx.amazonaws.com/*": "iam:CreateServiceLinkedRole iam:AttachRolePolicy iam:PutRolePolicy"}},
}

const efsDriverPolicy = "service-role/AmazonEFSCSIDriverPolicy"

// namedPolicies reads a mapping of policies' names. Slipway's own autoscaler and EBS driver have roles of their own.
func (r reader) namedPolicies(rights *draft.Node, policies *source.Field) {
	for _, policy := range policies.Entries() {
		name := strings.ToLower(policy.Name())
		switch grant, isKnown := grants[name]; {
		case !policy.True():
			policy.Because(source.Moot)
		case name == "autoscaler":
			r.Autoscales = true
			policy.Carry()
		case name == "ebs" || name == "ebscsicontroller":
			r.storage(policy)
		case isKnown:
			r.Grant(rights, grant, policy)
		default:
			policy.Because(source.Needed("import does not know its rights; add them as statements"))
		}
	}
}

func (r reader) storage(from *source.Field) {
	r.Platform().Set("storage", draft.Of(true, from).Noted("Slipway installs the EBS driver with a role of its own, and makes gp3 the default StorageClass; do not install it again"))
}

// nodeRights reads a node group's.
func (r reader) nodeRights(pool *draft.Node, group *source.Field) {
	iam, rights := group.Get("iam"), pool.At("iam")
	for _, arn := range iam.Get("attachPolicyARNs").Items() {
		switch path.Base(arn.Text()) {
		case "AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy":
			arn.Carry()
		default:
			rights.Add("policyARNs", draft.Text(arn))
		}
	}
	rights.Statements(iam.Get("attachPolicy"))
	r.namedPolicies(rights, iam.Get("withAddonPolicies"))
	r.Cloud().Set("permissionsBoundary", draft.Text(iam.Get("instanceRolePermissionsBoundary")))
	if profile := iam.Get("instanceProfileARN"); profile != nil {
		pool.InstanceProfile(profile)
		iam.Get("instanceRoleARN").Carry()
	}
	iam.Explain(source.Reasons{"instanceRoleName": source.Moot,
		"instanceRoleARN": source.Needed("Slipway makes the pool's role; name this one's instanceProfile, or give its rights under iam")})
	if barred := group.Get("disablePodIMDS"); !barred.True() {
		pool.PodsUseNodeRole(barred)
	}
	group.Get("disablePodIMDS").Carry()
	group.Get("disableIMDSv1").CarryIf("true")
}

// account is a service account's entry, under either of its spellings.
type account struct {
	namespace, name             *source.Field
	arns, policy, known, exists *source.Field
}

func (r reader) serviceAccounts(iam *source.Field) {
	for _, entry := range iam.Get("serviceAccounts").Items() {
		r.role(entry, account{entry.Get("metadata.namespace"), entry.Get("metadata.name"),
			entry.Get("attachPolicyARNs"), entry.Get("attachPolicy"), entry.Get("wellKnownPolicies"), entry.Get("attachRoleARN")})
		if isOwn := entry.Get("roleOnly").True(); !isOwn && r.ownerOf(entry.Get("metadata.name").Text()) == "" {
			entry.Get("metadata").Notef("%s", source.Needed("eksctl made this service account; make it with its workload"))
		}
		entry.Explain(source.Reasons{"roleOnly roleName tags metadata.labels metadata.annotations status": source.Moot})
	}
	r.associations(iam.Get("podIdentityAssociations"))
	r.Cloud().Set("permissionsBoundary", draft.Text(iam.Get("serviceRolePermissionsBoundary")))
	iam.Get("withOIDC").MootIf("false")
	iam.Explain(source.Reasons{"serviceRoleARN fargatePodExecutionRoleARN vpcResourceControllerPolicy": source.Moot,
		"withOIDC": "pods get their roles by Pod Identity, not through an OIDC provider; list a role that was made elsewhere under workloadRoles"})
}

func (r reader) associations(list *source.Field) {
	for _, entry := range list.Items() {
		r.role(entry, account{entry.Get("namespace"), entry.Get("serviceAccountName"),
			entry.Get("permissionPolicyARNs"), entry.Get("permissionPolicy"), entry.Get("wellKnownPolicies"), entry.Get("roleARN")})
		entry.Get("createServiceAccount").MootIf("false")
		entry.Explain(source.Reasons{"roleName tags": source.Moot, "createServiceAccount": source.Needed("make the service account with its workload")})
	}
}

// ownerOf names what of Slipway's has a role for such an account already.
func (reader) ownerOf(account string) string {
	return map[string]string{"cluster-autoscaler": "autoscaler", "ebs-csi-controller-sa": "storage", "karpenter": "karpenter", "aws-node": "nodes"}[account]
}

func (r reader) role(entry *source.Field, a account) {
	switch r.ownerOf(a.name.Text()) {
	case "autoscaler":
		r.Autoscales = true
		r.Spec.At("autoscaler").Set("enabled", draft.Of(true, entry).Noted("Slipway installs the autoscaler with a role of its own; do not install it again"))
	case "storage":
		r.storage(entry)
	case "karpenter":
		r.karpenter(entry)
	case "nodes":
		entry.Carry()
	default:
		r.addRights(r.WorkloadRole(a.namespace.Text(), a.name.Text(), a.namespace, a.name), a)
	}
}

func (r reader) addRights(role *draft.Node, a account) {
	if a.exists != nil {
		role.Set("roleARN", draft.Text(a.exists).Todo("the role must trust pods.eks.amazonaws.com, for sts:AssumeRole and sts:TagSession"))
		return
	}
	role.AddEach("policyARNs", a.arns)
	role.Statements(a.policy)
	r.namedPolicies(role, a.known)
}
