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
	return documentOf([]statement{{Effect: "Allow", Principal: map[string]string{"Service": service}, Action: actions}})
}

func (c *Cluster) managed(policy string) string { return c.arn("iam", "", "aws", "policy/"+policy) }

func (c *Cluster) roleName(pool string) string { return awsname.Role(c.name(), c.cloud().Region, pool) }

// addRole adds a pool's role and its instance profile.
func (c *Cluster) addRole(t *Template, pool spec.Pool, more ...statement) {
	r := role{RoleName: c.roleName(pool.Name), Path: "/", Trust: trust("ec2.amazonaws.com", "sts:AssumeRole"), Managed: pool.IAM.PolicyARNs,
		Policies: []policy{{"slipway", documentOf(slices.Concat(c.bootRights(pool.Name), c.remoteRights(pool.Name), more))}}}
	if c.isEKS() {
		r.Managed = slices.Concat(r.Managed, []string{c.managed("AmazonEKSWorkerNodePolicy"), c.managed("AmazonEKS_CNI_Policy")})
	}
	r.Managed = sortedSet(r.Managed)
	if len(pool.IAM.Statements) > 0 {
		r.Policies = append(r.Policies, policy{"spec", documentOf(pool.IAM.Statements)})
	}
	t.add("InstanceProfile", instanceProfile{InstanceProfileName: r.RoleName, Path: "/", Roles: []Value{t.add("Role", r)}})
}

func (c *Cluster) object(parts ...string) Value {
	return c.arn("s3", "", "", c.Folder().Bucket+"/"+c.Folder().Key(parts...))
}

func (c *Cluster) bootRights(pool string) []statement {
	return []statement{
		allow("Boot", []Value{c.object(awsname.AgentDir, "*"), c.object(awsname.StoreDir, "*"), c.object(awsname.BootDir, "*"), c.object(awsname.PoolDir, pool, "*")}, "s3:GetObject"),
		allow("AnnounceHostKey", []Value{c.object(awsname.HostDir, "${aws:userid}")}, "s3:PutObject"),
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

const ownAccount = "${AWS::AccountId}"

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
		return []string{c.arn("ssm", region, ownAccount, "parameter/"+strings.TrimPrefix(name, "/"))}
	default:
		return []string{c.arn("secretsmanager", region, ownAccount, "secret:"+name+suffix)}
	}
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
		var resources []Value
		for _, name := range sortedSet(arns[service]) {
			if strings.Contains(name, ownAccount) {
				resources = append(resources, map[string]string{"Fn::Sub": name})
			} else {
				resources = append(resources, name)
			}
		}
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
