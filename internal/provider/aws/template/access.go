package template

import (
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/builtin"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
)

// access is a stack of its own, so that a wrong ARN or policy does not roll a new control plane back.
func (c *Cluster) access() *Template {
	t := c.newTemplate("The access entries and pod identities")
	if c.isEKS() {
		c.addAccessEntries(t)
	}
	if c.hasPodIdentities() {
		agent := addon{ClusterName: c.name(), AddonName: spec.PodIdentityAgent, ResolveConflicts: "OVERWRITE"}
		if version := c.AddonVersions[c.AddonKey(spec.PodIdentityAgent)]; version != "" {
			agent.AddonVersion = version
		}
		t.add("PodIdentityAgent", agent)
	}
	if c.Spec.HasIssuer() {
		t.output(ProviderOutput, t.add(ProviderOutput, oidcProvider{URL: c.Folder().IssuerURL(), Audiences: []string{awsname.TokenAudience}}))
	}
	for _, own := range builtin.WithOwnRoles(&c.Spec) {
		c.addOwnRole(t, own)
	}
	for _, given := range c.Spec.WorkloadRoles {
		name := logicalName(given.ServiceAccount) + revision.Hash(given.ServiceAccount)[:8]
		var arn Value = given.RoleARN
		if given.RoleARN == "" {
			r := c.podRole(given.ServiceAccount)
			r.Managed = sortedSet(given.PolicyARNs)
			if len(given.Statements) > 0 {
				r.Policies = []policy{{"spec", documentOf(given.Statements)}}
			}
			t.add(name+"Role", r)
			arn = attribute(name+"Role", "Arn")
		}
		c.associate(t, name, given.ServiceAccount, arn)
	}
	return t
}

// ProviderOutput is the ARN of the OIDC provider, which a role of the user's own must trust.
const ProviderOutput = "OIDCProvider"

func (c *Cluster) hasPodIdentities() bool {
	return c.isEKS() && len(c.Spec.WorkloadRoles)+len(builtin.WithOwnRoles(&c.Spec)) > 0
}

func (c *Cluster) addOwnRole(t *Template, own builtin.Addon) {
	account := spec.DefaultNamespace + "/" + own.Account
	name, r, rights := logicalName(own.Account), c.podRole(account), c.rightsOf(own)
	switch {
	case own.Name == builtin.Autoscaler.Name: // It keeps the names that 0.1 gave it.
		name, r.RoleName = "Autoscaler", c.roleName("cluster_autoscaler")
	case own.Name == builtin.Karpenter.Name:
		rights = append(rights, c.passPoolRoles(t)...)
		c.addInterruptionQueue(t)
	case own.Account == builtin.EBSAccount && c.isEKS():
		r.Managed = []string{c.managed("service-role/AmazonEBSCSIDriverPolicy")}
	}
	r.Policies = []policy{{"slipway", documentOf(rights)}}
	t.add(name+"Role", r)
	c.associate(t, name, account, attribute(name+"Role", "Arn"))
}

// podRole returns a role with no rights yet, for the pods of one service account, given as NAMESPACE/NAME.
func (c *Cluster) podRole(account string) role {
	name := awsname.WorkloadRole(c.name(), c.cloud().Region, account)
	if c.isEKS() {
		return c.newRole(name, trust("pods.eks.amazonaws.com", "sts:AssumeRole", "sts:TagSession"))
	}
	issuer := strings.TrimPrefix(c.Folder().IssuerURL(), "https://")
	return c.newRole(name, documentOf([]statement{{Effect: "Allow", Principal: map[string]Value{"Federated": ref(ProviderOutput)},
		Action: []string{"sts:AssumeRoleWithWebIdentity"},
		Condition: map[string]map[string][]string{"StringEquals": {
			issuer + ":aud": {awsname.TokenAudience}, issuer + ":sub": {"system:serviceaccount:" + strings.Replace(account, "/", ":", 1)}}}}}))
}

// associate has EKS give the role to the account's pods. On EC2 the pods are told of it.
func (c *Cluster) associate(t *Template, name, account string, role Value) {
	if namespace, account, _ := strings.Cut(account, "/"); c.isEKS() {
		t.add(name+"Identity", podIdentity{ClusterName: c.name(), Namespace: namespace, ServiceAccount: account, RoleArn: role})
	}
}

// issuer is the bucket from which STS learns the cluster's public keys. The CLI writes them.
func (c *Cluster) issuer() *Template {
	t, name := c.newTemplate("The public keys of the service accounts"), c.Folder().Issuer().Bucket
	made := t.add("Bucket", bucket{BucketName: name, PublicBlock: publicBlock{BlockPublicAcls: true, IgnorePublicAcls: true}})
	public := allow("ReadKeys", []Value{c.arn("s3", "", "", name+"/"+awsname.DiscoveryKey), c.arn("s3", "", "", name+"/"+awsname.KeysKey)}, "s3:GetObject")
	public.Principal = map[string]Value{"AWS": "*"}
	t.add("PublicPolicy", bucketPolicy{Bucket: made, PolicyDocument: documentOf([]statement{public})})
	return t
}
