package aws

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/userdata"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/revision"
	"slipway/internal/provider"
)

// rendered holds templates by part.
type rendered map[string]any

func render(t *testing.T, fields string, edit func(*provider.PoolNeeds)) rendered {
	t.Helper()
	cluster, needs := load(t, fields)
	if pool := needs.Pools["a"]; edit != nil {
		edit(&pool)
		needs.Pools["a"] = pool
	}
	files, err := Render(cluster, needs)
	must(t, err)
	templates := rendered{}
	for name, text := range files {
		var template any
		must(t, yaml.Unmarshal(text, &template))
		templates[strings.TrimSuffix(strings.TrimPrefix(name, "slipway-dev-"), ".yaml")] = template
	}
	return templates
}

// at follows a path of words. In a list, a word picks the item that has it as a value; P stands for Properties.
func (r rendered) at(path string) any {
	part, rest, _ := strings.Cut(path, " ")
	template, _ := r[part].(map[string]any)
	value := template["Resources"]
	for word := range strings.FieldsSeq(strings.ReplaceAll(rest, " P ", " Properties ")) {
		list, _ := value.([]any)
		fields, _ := value.(map[string]any)
		value = fields[word]
		for _, item := range list {
			if slices.Contains(slices.Collect(maps.Values(item.(map[string]any))), any(word)) {
				value = item
			}
		}
	}
	return value
}

// expect compares values with their YAML.
func (r rendered) expect(t *testing.T, wanted map[string]string) {
	t.Helper()
	for path, text := range wanted {
		want, err := yaml.YAMLToJSON([]byte(text))
		must(t, err)
		if got, _ := json.Marshal(r.at(path)); string(got) != string(want) {
			t.Errorf("%s:\n got %s\nwant %s", path, got, want)
		}
	}
}

// all returns one property of every resource of a type.
func (r rendered) all(part, kind, property string) (values []string) {
	for name, resource := range r.at(part).(map[string]any) {
		if resource.(map[string]any)["Type"] == "AWS::"+kind {
			values = append(values, strings.TrimPrefix(fmt.Sprint(r.at(part+" "+name+" P "+property)), "com.amazonaws.eu-west-1."))
		}
	}
	slices.Sort(values)
	return values
}

func topology(provider, network string) string {
	return "provider: {" + provider + ": {region: eu-west-1, network: {topology: " + network + "}}}\n  registry: {url: r.test}\n  "
}

func TestTheStacksOfACluster(t *testing.T) {
	for fields, want := range map[string]string{
		onAWS + "pools: [{name: a}]":         "control-plane control-plane-1 etcd-1 network pool-a",
		onEKS + "pools: [{name: a}]":         "addons control-plane network pool-a",
		onEKS + "pools: [{name: a, max: 1}]": "access control-plane network pool-a",
	} {
		expect(t, strings.Join(slices.Sorted(maps.Keys(render(t, fields, nil))), " "), want)
	}
}

func TestTopologies(t *testing.T) {
	nat := render(t, topology("aws", "nat, cidr: 10.1.0.0/22"), nil)
	expect(t, nat.all("network", "EC2::Subnet", "CidrBlock"), []string{"10.1.0.0/25", "10.1.0.128/25", "10.1.1.0/25", "10.1.3.0/27", "10.1.3.32/27", "10.1.3.64/27"})
	nat.expect(t, map[string]string{
		"network PrivateRouteB P NatGatewayId":                                              "{Ref: NATGatewayB}",
		"network NATGatewayB P SubnetId":                                                    "{Ref: PublicSubnetB}",
		"network PrivateSubnetA P Tags slipway/nodes Value":                                 "'true'",
		"network PrivateSubnetA P Tags kubernetes.io/role/internal-elb Value":               "'1'",
		"network PublicSubnetA P Tags kubernetes.io/role/elb Value":                         "'1'",
		"network PublicSubnetA P Tags slipway/nodes":                                        "null",
		"network NodeSecurityGroup P Tags kubernetes.io/cluster/dev Value":                  "owned",
		"network ControlPlaneSecurityGroup P Tags kubernetes.io/cluster/dev Value":          "owned",
		"network SSHFrom0x0x0x0x0":                                                          "null",
		"network BalancerSSHFrom0x0x0x0x0":                                                  "null",
		"control-plane SSHListener":                                                         "null",
		"network SSHFromInstanceConnect1 P SourceSecurityGroupId":                           "{Ref: InstanceConnectSecurityGroup}",
		"network ControlPlaneFromNodesBelowEtcd P ToPort":                                   "2378",
		"network ControlPlaneFromNodesAboveEtcd P FromPort":                                 "2382",
		"control-plane Member1Interface P GroupSet":                                         "[{Ref: ControlPlaneSecurityGroup}]",
		"network EndpointS3 P VpcEndpointType":                                              "Gateway",
		"control-plane Balancer P Scheme":                                                   "internet-facing",
		"control-plane Balancer P Subnets":                                                  "[{Ref: PublicSubnetA}, {Ref: PublicSubnetB}, {Ref: PublicSubnetC}]",
		"control-plane APITargets P Targets":                                                "[{Id: {'Fn::GetAtt': [Member1Interface, PrimaryPrivateIpAddress]}, Port: 7445}]",
		"control-plane APITargets P TargetGroupAttributes preserve_client_ip.enabled Value": "'false'",
		"etcd-1 Volume DeletionPolicy":                                                      "Snapshot",
		"etcd-1 Volume P Encrypted":                                                         "true",
	})
	public := render(t, topology("aws", "public, apiAccess: [192.0.2.0/24]")+"pools: [{name: a}]", nil)
	expect(t, public.all("network", "EC2::Subnet", "MapPublicIpOnLaunch"), []string{"true", "true", "true"})
	expect(t, slices.Compact(public.all("network", "EC2::SecurityGroupIngress", "CidrIp")), []string{"192.0.2.0/24", "<nil>"})
	expect(t, public.all("network", "EC2::NatGateway", "SubnetId"), nil)

	isolated := render(t, topology("aws", "isolated")+"pools: [{name: a}]", nil)
	text, _ := json.Marshal(isolated)
	for _, word := range []string{"InternetGateway\"", "NatGateway", "EIP", "0.0.0.0/0", "internet-facing", `PublicIpOnLaunch":true`, `PublicIpAddress":true`, "SSHListener"} {
		if strings.Contains(string(text), word) {
			t.Errorf("an isolated cluster has %s", word)
		}
	}
}

func TestAnIsolatedClusterHasTheEndpointsThatItNeeds(t *testing.T) {
	onAWS, onEKS := topology("aws", "isolated"), topology("eks", "isolated")
	for _, c := range []struct {
		fields string
		edit   func(*provider.PoolNeeds)
		want   string
	}{
		{onAWS, nil, "ec2 elasticloadbalancing s3 sts"},
		{onAWS + "pools: [{name: a, max: 2}]", nil, "autoscaling ec2 elasticloadbalancing s3 sts"},
		{onAWS + "pools: [{name: a}]", func(n *provider.PoolNeeds) {
			n.Images, n.Remotes = []string{"111122223333.dkr.ecr.eu-west-1.amazonaws.com/pause:3"}, []revision.Remote{{Name: "s"}, {Name: "p", Parameter: true}}
		}, "autoscaling ec2 ecr.api ecr.dkr elasticloadbalancing s3 secretsmanager ssm sts"},
		{onEKS + "pools: [{name: a}]", nil, "autoscaling ec2 ecr.api ecr.dkr s3 sts"},
		{onEKS + "pools: [{name: a, max: 2}]", nil, "autoscaling ec2 ecr.api ecr.dkr eks-auth s3 sts"},
		{onEKS + "pools: [{name: a, karpenter: true}]", nil, "ec2 ecr.api ecr.dkr eks eks-auth s3 sqs ssm sts"},
		{topology("aws", "isolated, skipEndpoints: true"), nil, ""},
	} {
		expect(t, strings.Join(render(t, c.fields, c.edit).all("network", "EC2::VPCEndpoint", "ServiceName"), " "), c.want)
	}
}

func TestAPoolHasAllItsMachineFields(t *testing.T) {
	const data, hint = "pool-a LaunchTemplate P LaunchTemplateData ", "pool-a Group P Tags k8s.io/cluster-autoscaler/"
	const targets = "arn:aws:elasticloadbalancing:eu-west-1:111122223333:targetgroup/web/1"
	render(t, inVPC("subnetIDs: [subnet-0000000a]")+`pools: [{name: a, min: 0, max: 5, instanceTypes: [m7g.large, c7g.large], image: ami-00000007, spot: true, diskGiB: 20, diskType: io1,
    subnetIDs: [subnet-0000000b], securityGroupIDs: [sg-00000001], targetGroupARNs: ['`+targets+`']}, {name: b}, {name: k, karpenter: true}]`, func(n *provider.PoolNeeds) {
		n.Marks = kubeobj.Marks{Labels: map[string]string{"tier": "batch"}, Taints: []core.Taint{{Key: "batch", Value: "true", Effect: "NoSchedule"}}}
	}).expect(t, map[string]string{
		data + "ImageId":             "ami-00000007",
		data + "MetadataOptions":     "{HttpEndpoint: enabled, HttpTokens: required, HttpPutResponseHopLimit: 1, InstanceMetadataTags: disabled}",
		data + "BlockDeviceMappings": "[{DeviceName: {Ref: RootDevice}, Ebs: {VolumeSize: 20, VolumeType: io1, Iops: 1000, Encrypted: true, DeleteOnTermination: true}}]",
		data + "NetworkInterfaces":   "[{DeviceIndex: 0, AssociatePublicIpAddress: false, DeleteOnTermination: true, Groups: [{Ref: NodeSecurityGroup}, sg-00000001]}]",
		"pool-a Group P MixedInstancesPolicy LaunchTemplate Overrides": "[{InstanceType: m7g.large}, {InstanceType: c7g.large}]",
		"pool-a Group P MixedInstancesPolicy InstancesDistribution":    "{OnDemandPercentageAboveBaseCapacity: 0, SpotAllocationStrategy: capacity-optimized-prioritized}",
		"pool-b Group P MixedInstancesPolicy InstancesDistribution":    "{OnDemandPercentageAboveBaseCapacity: 100, OnDemandAllocationStrategy: prioritized}",
		"pool-a Group P VPCZoneIdentifier":                             "[subnet-0000000b]",
		"pool-a Group P TargetGroupARNs":                               "['" + targets + "']",
		"pool-a Group P DesiredCapacity":                               "null",
		hint + "dev Value":                                             "owned",
		hint + "node-template/label/tier Value":                        "batch",
		hint + "node-template/label/kubernetes.io/arch Value":          "arm64",
		hint + "node-template/taint/batch Value":                       "true:NoSchedule",
		"pool-b Group P Tags k8s.io/cluster-autoscaler/enabled":        "null",
		"pool-k InstanceProfile P Roles":                               "[{Ref: Role}]",
		"pool-k Group":                                                 "null",
	})
}

func TestRolesHaveOnlyTheirOwnRights(t *testing.T) {
	const pool, plane = "pool-a Role P Policies slipway PolicyDocument Statement ", "control-plane Role P Policies slipway PolicyDocument Statement "
	withSecrets := func(version string) func(*provider.PoolNeeds) {
		return func(n *provider.PoolNeeds) {
			n.Remotes = []revision.Remote{{Name: "prod/token", Version: version}, {Name: "prod/token", Key: "a"}, {Name: "/site/key", Parameter: true, Region: "us-east-1", Version: version}}
		}
	}
	fields := onAWS + "pools: [{name: a, iam: {policyARNs: ['arn:aws:iam::aws:policy/X'], statements: [{Effect: Allow, Action: 'sqs:*', Resource: '*'}]}}, {name: b}]"
	templates := render(t, fields, withSecrets("1"))
	templates.expect(t, map[string]string{
		pool + "Boot Resource":                                                "['arn:aws:s3:::acme/dev/agents/*', 'arn:aws:s3:::acme/dev/store/*', 'arn:aws:s3:::acme/dev/boot/*', 'arn:aws:s3:::acme/dev/pools/a/*']",
		pool + "AnnounceHostKey Resource":                                     "['arn:aws:s3:::acme/dev/hosts/${aws:userid}']",
		pool + "ReadSecrets Resource":                                         "[{'Fn::Sub': 'arn:aws:secretsmanager:eu-west-1:${AWS::AccountId}:secret:prod/token-??????'}]",
		pool + "ReadParameters Resource":                                      "[{'Fn::Sub': 'arn:aws:ssm:us-east-1:${AWS::AccountId}:parameter/site/key'}]",
		pool + "Decrypt Condition":                                            "{StringEquals: {'kms:ViaService': [secretsmanager.eu-west-1.amazonaws.com, ssm.us-east-1.amazonaws.com]}}",
		pool + "AdmitNodes":                                                   "null",
		"pool-a Role P Policies spec PolicyDocument Statement":                "[{Effect: Allow, Action: 'sqs:*', Resource: '*'}]",
		"pool-a Role P ManagedPolicyArns":                                     "['arn:aws:iam::aws:policy/X']",
		"pool-b Role P Policies slipway PolicyDocument Statement ReadSecrets": "null",
		plane + "SizeOwnGroups":                                               "null",
		plane + "CopyBackups":                                                 "null",
	})
	expect(t, render(t, fields, withSecrets("2")), templates)
	render(t, onAWS+"backup: {to: s3://copies/dev}\n  pools: [{name: a, max: 1}]", nil).expect(t, map[string]string{
		plane + "SizeOwnGroups Condition": "{StringEquals: {'aws:ResourceTag/k8s.io/cluster-autoscaler/dev': [owned]}}",
		plane + "KeepBackups Resource":    "['arn:aws:s3:::acme/dev/backups/*']",
		plane + "CopyBackups Resource":    "['arn:aws:s3:::copies/dev/*']",
		plane + "ListBackups Condition":   "{StringLike: {'s3:prefix': ['dev/backups/*']}}",
	})
}

func TestEKSTemplates(t *testing.T) {
	templates := render(t, topology("eks", "isolated")+`controlPlane: {zones: [eu-west-1a, eu-west-1c]}
  pools: [{name: a, max: 1}, {name: b}]
  authentication: {aws: {backendMode: [AccessEntries, EKSConfigMap], identityMappings: [
    {arn: 'arn:aws:iam::111122223333:role/ops/Admin', username: 'admin:{{SessionName}}', groups: ['system:masters', ops]},
    {arn: 'arn:aws:iam::111122223333:role/Other', username: other, backend: EKSConfigMap}]}}`, nil)
	templates.expect(t, map[string]string{
		"control-plane Cluster P ResourcesVpcConfig": "{EndpointPrivateAccess: true, EndpointPublicAccess: false, " +
			"SecurityGroupIds: [{Ref: ControlPlaneSecurityGroup}], SubnetIds: [{Ref: PrivateSubnetA}, {Ref: PrivateSubnetC}]}",
		"control-plane Cluster P Version":                         "'1.34'",
		"control-plane Cluster P AccessConfig AuthenticationMode": "API_AND_CONFIG_MAP",
		"access AutoscalerIdentity P ServiceAccount":              "cluster-autoscaler",
		"access PodIdentityAgent P AddonName":                     "eks-pod-identity-agent",
		"pool-a AccessEntry Properties":                           "{ClusterName: dev, PrincipalArn: {'Fn::GetAtt': [Role, Arn]}, Type: EC2_LINUX}",
		"pool-a Group DependsOn":                                  "[AccessEntry]",
	})
	for property, want := range map[string]string{"PrincipalArn": "arn:aws:iam::111122223333:role/ops/Admin", "KubernetesGroups": "[ops]",
		"AccessPolicies": "[map[AccessScope:map[Type:cluster] PolicyArn:arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy]]"} {
		expect(t, templates.all("access", "EKS::AccessEntry", property), []string{want})
	}
	if templates.at("pool-a Role P RoleName") == templates.at("pool-b Role P RoleName") {
		t.Error("two pools share a role, so deleting one would take the other's access")
	}
}

func TestUserDataOverTheLimitIsRefused(t *testing.T) {
	cluster, needs := load(t, onEKS+"pools: [{name: a}]")
	noise := make([]byte, userdata.EC2Limit)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	needs.Pools["a"] = provider.PoolNeeds{Parts: []userdata.Part{{Name: "noise", Type: "text/x-shellscript", Body: noise}}}
	_, err := Render(cluster, needs)
	_, advice, _ := strings.Cut(fmt.Sprint(err), " bytes ")
	problemtest.Equal(t, advice, "for the pool a even when compressed, but EC2 takes 16384; move scripts to hooks")
}
