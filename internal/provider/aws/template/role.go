package template

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
)

func allow(sid string, resources []Value, actions ...string) statement {
	return statement{Sid: sid, Effect: "Allow", Action: actions, Resource: resources}
}

func (s statement) when(operator, key string, values ...string) statement {
	s.Condition = map[string]map[string][]string{operator: {key: values}}
	return s
}

var everything = []Value{"*"}

func documentOf[T any](statements []T) document { return document{"2012-10-17", statements} }

func trust(service string, actions ...string) document {
	return documentOf([]statement{{Effect: "Allow", Principal: map[string]Value{"Service": service}, Action: actions}})
}

func (c *Cluster) managed(policy string) string { return c.arn("iam", "", "aws", "policy/"+policy) }

func (c *Cluster) roleName(pool string) string { return awsname.Role(c.name(), c.cloud().Region, pool) }

// newRole returns one within the spec's boundary.
func (c *Cluster) newRole(name string, trusted document) role {
	return role{RoleName: name, Path: "/", Trust: trusted, PermissionsBoundary: c.cloud().PermissionsBoundary}
}

// addRole gives a pool's instances their rights. It returns the role's ARN, and the resources that must exist before an instance.
func (c *Cluster) addRole(t *Template, pool spec.Pool, more ...statement) (arn Value, before []string) {
	policies := []policy{{"slipway", documentOf(slices.Concat(c.bootRights(pool.Name), c.remoteRights(pool.Name), more))}}
	if len(pool.IAM.Statements) > 0 {
		policies = append(policies, policy{"spec", documentOf(pool.IAM.Statements)})
	}
	if pool.InstanceProfile != "" {
		return c.addToOwnRole(t, pool, policies)
	}
	r := c.newRole(c.roleName(pool.Name), trust("ec2.amazonaws.com", "sts:AssumeRole"))
	r.Managed, r.Policies = pool.IAM.PolicyARNs, policies
	if c.isEKS() {
		r.Managed = slices.Concat(r.Managed, []string{c.managed("AmazonEKSWorkerNodePolicy"), c.managed("AmazonEKS_CNI_Policy")})
	}
	r.Managed = sortedSet(r.Managed)
	t.add("InstanceProfile", instanceProfile{InstanceProfileName: r.RoleName, Path: "/", Roles: []Value{t.add("Role", r)}})
	return attribute("Role", "Arn"), nil
}

// addToOwnRole puts the policies on the role of a profile that the user brought.
func (c *Cluster) addToOwnRole(t *Template, pool spec.Pool, policies []policy) (arn Value, before []string) {
	known := c.Profiles[pool.InstanceProfile]
	for _, p := range policies {
		name := "Policy" + logicalName(p.PolicyName)
		t.add(name, rolePolicy{RoleName: t.known(RoleName(known), "RoleName"), PolicyName: c.roleName(pool.Name) + "-" + p.PolicyName,
			PolicyDocument: p.PolicyDocument})
		before = append(before, name)
	}
	if !c.isEKS() {
		return nil, before
	}
	return t.known(known, "RoleArn"), before
}

// RoleName returns the name in a role's ARN.
func RoleName(arn string) string { return arn[strings.LastIndex(arn, "/")+1:] }

func (c *Cluster) profileName(pool spec.Pool) string {
	return cmp.Or(pool.InstanceProfile, c.roleName(pool.Name))
}

func (c *Cluster) object(parts ...string) Value {
	return c.arn("s3", "", "", c.Folder().Bucket+"/"+c.Folder().Key(parts...))
}

func (c *Cluster) bootRights(pool string) []statement {
	return []statement{
		allow("Boot", []Value{c.object(awsname.AgentDir, "*"), c.object(awsname.StoreDir, "*"), c.object(awsname.BootDir, "*"),
			c.object(awsname.PoolDir, pool, "*")}, "s3:GetObject"),
		allow("AnnounceHostKey", []Value{c.object(awsname.HostDir, "${aws:userid}")}, "s3:PutObject"),
		// The bucket may have a customer-managed key.
		allow("UseBucketKey", everything, "kms:Decrypt", "kms:GenerateDataKey").when("StringEquals", "kms:ViaService", "s3."+c.cloud().Region+".amazonaws.com"),
		// Workloads name their own repositories.
		allow("PullImages", everything, "ecr:BatchCheckLayerAvailability", "ecr:BatchGetImage", "ecr:GetAuthorizationToken", "ecr:GetDownloadUrlForLayer"),
	}
}

func serviceOf(remote revision.Remote) string {
	if remote.Parameter {
		return "ssm"
	}
	return "secretsmanager"
}

// regionOf returns where a secret or a parameter is kept.
func (c *Cluster) regionOf(remote revision.Remote) string {
	parsed, _ := arn.Parse(remote.Name)
	return cmp.Or(parsed.Region, remote.Region, c.cloud().Region)
}

func (c *Cluster) arnsOf(remote revision.Remote) []string {
	// Secrets Manager ends an ARN in six characters of its own, which one may leave out.
	const suffix = "-??????"
	switch name, region := remote.Name, c.regionOf(remote); {
	case arn.IsARN(name) && remote.Parameter:
		return []string{name}
	case arn.IsARN(name):
		return []string{name, name + suffix}
	case remote.Parameter && strings.HasPrefix(name, "/aws/service/"):
		return []string{c.arn("ssm", region, "", "parameter"+name)}
	case remote.Parameter:
		return []string{c.arn("ssm", region, awsname.OwnAccount, "parameter/"+strings.TrimPrefix(name, "/"))}
	default:
		return []string{c.arn("secretsmanager", region, awsname.OwnAccount, "secret:"+name+suffix)}
	}
}

// inOwnAccount has CloudFormation fill awsname.OwnAccount in.
func inOwnAccount(arns ...string) (values []Value) {
	for _, name := range arns {
		if strings.Contains(name, awsname.OwnAccount) {
			values = append(values, map[string]string{"Fn::Sub": name})
		} else {
			values = append(values, name)
		}
	}
	return values
}

// remoteRights name no version, so that a rotation changes no role.
func (c *Cluster) remoteRights(pool string) []statement {
	arns := map[string][]string{}
	var hosts []string
	for _, remote := range c.Needs.Pools[pool].Remotes {
		service := serviceOf(remote)
		arns[service], hosts = append(arns[service], c.arnsOf(remote)...), append(hosts, service+"."+c.regionOf(remote)+".amazonaws.com")
	}
	var statements []statement
	for _, service := range slices.Sorted(maps.Keys(arns)) {
		resources := inOwnAccount(sortedSet(arns[service])...)
		if service == "ssm" {
			statements = append(statements, allow("ReadParameters", resources, "ssm:GetParameter"))
		} else {
			statements = append(statements, allow("ReadSecrets", resources, "secretsmanager:GetSecretValue"))
		}
	}
	if hosts != nil {
		statements = append(statements, allow("Decrypt", everything, "kms:Decrypt").when("StringEquals", "kms:ViaService", sortedSet(hosts)...))
	}
	return statements
}
