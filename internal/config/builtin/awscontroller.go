package builtin

import (
	"maps"
	"slices"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
)

// Right is a statement of an IAM policy.
type Right struct {
	Name    string
	Actions []string
	// Resources are ARNs, which may hold awsname.OwnAccount. With none, it holds for all.
	Resources []string
	// Conditions are by operator, and then by key.
	Conditions map[string]map[string][]string
}

func allow(name string, actions ...string) Right { return Right{Name: name, Actions: actions} }

// inEC2 narrows it to EC2 resources of the cluster's region, such as vpc/*.
func (r Right) inEC2(cluster *spec.Cluster, resources ...string) Right {
	region := cluster.Spec.Provider.Cloud().Region
	for _, resource := range resources {
		r = r.on(awsname.ARN(region, "ec2", region, "*", resource))
	}
	return r
}

func (r Right) on(arns ...string) Right {
	r.Resources = slices.Concat(r.Resources, arns)
	return r
}

// when demands that a key equals one of the values.
func (r Right) when(key string, values ...string) Right {
	return r.test("StringEquals", key, values...)
}

func (r Right) test(operator, key string, values ...string) Right {
	conditions := map[string]map[string][]string{operator: {}}
	for name, tests := range r.Conditions {
		conditions[name] = maps.Clone(tests)
	}
	conditions[operator][key], r.Conditions = values, conditions
	return r
}

// keyRights let EC2 use customer-managed keys on a program's behalf. Each key's own policy has the last word.
func keyRights(cluster *spec.Cluster) []Right {
	viaEC2 := "ec2." + cluster.Spec.Provider.Cloud().Region + ".amazonaws.com"
	return []Right{
		allow("UseKeys", "kms:Decrypt", "kms:DescribeKey", "kms:GenerateDataKeyWithoutPlaintext", "kms:ReEncrypt*").when("kms:ViaService", viaEC2),
		allow("LendKeysToVolumes", "kms:CreateGrant").test("Bool", "kms:GrantIsForAWSResource", "true"),
	}
}

// roleOf returns the ARN of the role that Slipway makes for a service account, given as NAMESPACE/NAME.
func (in Inputs) roleOf(account string) string {
	region := in.Cluster.Provider.Cloud().Region
	return awsname.ARN(region, "iam", "", in.Account, "role/"+awsname.WorkloadRole(in.Name, region, account))
}

func regionEnv(cluster *spec.ClusterSpec) []fields {
	return []fields{{"name": "AWS_REGION", "value": cluster.Provider.Cloud().Region}, {"name": "AWS_STS_REGIONAL_ENDPOINTS", "value": "regional"}}
}

// credentials is what a pod needs to call AWS with its own role.
type credentials struct{ env, mounts, volumes []fields }

// credentialsOf needs no webhook on EC2. On EKS, Pod Identity adds all but the region.
func (in Inputs) credentialsOf(account string) credentials {
	const volume, dir = "aws-token", "/var/run/secrets/slipway/aws"
	if in.Cluster.Provider.EKS != nil {
		return credentials{env: regionEnv(in.Cluster), mounts: []fields{}, volumes: []fields{}}
	}
	token := fields{"serviceAccountToken": fields{"audience": awsname.TokenAudience, "expirationSeconds": 3600, "path": "token"}}
	return credentials{
		env: append(regionEnv(in.Cluster), fields{"name": "AWS_ROLE_ARN", "value": in.roleOf(systemNamespace + "/" + account)},
			fields{"name": "AWS_WEB_IDENTITY_TOKEN_FILE", "value": dir + "/token"}),
		mounts:  []fields{{"name": volume, "mountPath": dir, "readOnly": true}},
		volumes: []fields{{"name": volume, "projected": fields{"sources": []fields{token}}}}}
}

// awsController returns the objects of a program that calls AWS. With a control plane
// of our own it runs there, on the host's network, since only that reaches the role.
func (w workload) awsController(cluster *spec.ClusterSpec) []fields {
	w.container = spec.MergeFields(w.container, fields{"env": regionEnv(cluster)})
	pod := fields{"priorityClassName": "system-cluster-critical", "dnsPolicy": "Default"}
	if cluster.Provider.EKS == nil {
		pod["hostNetwork"], pod["nodeSelector"] = true, fields{protocol.ControlPlaneRole: ""}
		pod["tolerations"] = []fields{{"key": protocol.ControlPlaneRole, "operator": "Exists"}}
	} else {
		pod["tolerations"] = []fields{{"operator": "Exists", "effect": "NoSchedule"}} // Every pool may be tainted.
	}
	// Two on one host would want the same port.
	return w.objects("Deployment", pod, fields{"replicas": 1, "strategy": fields{"type": "Recreate"}})
}

func (w workload) leaseRules() []fields {
	return []fields{rule("coordination.k8s.io", "leases", "create"), named(rule("coordination.k8s.io", "leases", "get", "update"), w.name)}
}
