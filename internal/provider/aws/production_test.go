package aws

import (
	"slices"
	"strings"
	"testing"

	"slipway/internal/aws/awsname"
	"slipway/internal/node/versions"
	"slipway/internal/provider"
)

const kmsKey = "arn:aws:kms:eu-west-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"

func TestAnOlderClusterKeepsItsWays(t *testing.T) {
	r := newRig(t)
	r.apply(onAWS + "pools: [{name: a}]")
	r.deployed().expect(t, map[string]string{
		"control-plane APITargets P Port": "6443",
		"control-plane SSHTargets P TargetGroupAttributes preserve_client_ip.enabled Value": "'true'",
		"control-plane Member1Interface P GroupSet":                                         "[id-NodeSecurityGroup, id-ControlPlaneSecurityGroup]",
		"network InstanceConnectEndpoint":                                                   "null",
		"pool-a Group P LifecycleHookSpecificationList":                                     "null",
	})
	p := r.apply("provider: {aws: {region: eu-west-1, sshAccess: instanceConnect}}\n  pools: [{name: a, drainOnTermination: true}]")
	r.deployed().expect(t, map[string]string{
		"control-plane SSHListener":                                            "null",
		"network InstanceConnectEndpoint P SubnetId":                           "{Ref: PrivateSubnetA}",
		"pool-a Group P LifecycleHookSpecificationList CONTINUE DefaultResult": "CONTINUE",
	})
	must(t, p.Teardown(t.Context()))
	expect(t, slices.Contains(r.changes, "unhook pool-a"), true)
}

func TestAnAccountsRulesReachEveryTemplate(t *testing.T) {
	const boundary, data = "arn:aws:iam::111122223333:policy/Boundary", "pool-a LaunchTemplate P LaunchTemplateData "
	templates := render(t, "provider: {eks: {region: eu-west-1, permissionsBoundary: '"+boundary+"', network: {sharedNAT: true}}}"+`
  controlPlane: {logs: [audit, api], kmsKey: '`+kmsKey+`'}
  platform: {storage: true, karpenter: true}
  workloadRoles: [{serviceAccount: shop/api, policyARNs: ['arn:aws:iam::aws:policy/X']}]
  pools: [{name: a, kmsKey: '`+kmsKey+`', diskIOPS: 4000, diskThroughput: 250, metadataHops: 2, spot: true, onDemandBase: 1, tags: {team: shop}}, {name: k, karpenter: true}]`, nil)
	for part, roles := range map[string]int{"control-plane": 1, "access": 3, "pool-a": 1} {
		expect(t, templates.all(part, "IAM::Role", "PermissionsBoundary"), slices.Repeat([]string{boundary}, roles))
	}
	expect(t, templates.all("access", "EKS::PodIdentityAssociation", "ServiceAccount"), []string{"api", "ebs-csi-controller-sa", "karpenter"})
	expect(t, templates.all("addons", "EKS::Addon", "AddonName"), []string{"aws-ebs-csi-driver", "coredns", "kube-proxy", "vpc-cni"})
	expect(t, len(templates.all("network", "EC2::NatGateway", "SubnetId")), 1)
	templates.expect(t, map[string]string{
		"control-plane Cluster P Logging":          "{ClusterLogging: {EnabledTypes: [{Type: api}, {Type: audit}]}}",
		"control-plane Cluster P EncryptionConfig": "[{Provider: {KeyArn: '" + kmsKey + "'}, Resources: [secrets]}]",
		data + "BlockDeviceMappings": "[{DeviceName: {Ref: RootDevice}, Ebs: {VolumeSize: 50, VolumeType: gp3, Iops: 4000, Throughput: 250, KmsKeyId: '" + kmsKey +
			"', Encrypted: true, DeleteOnTermination: true}}]",
		data + "MetadataOptions HttpPutResponseHopLimit":                                 "2",
		data + "TagSpecifications volume Tags team Value":                                "shop",
		"pool-a Group P MixedInstancesPolicy InstancesDistribution OnDemandBaseCapacity": "1",
		"access KarpenterRole P Policies slipway PolicyDocument Statement PassPoolRoles Resource": "[{'Fn::Sub': 'arn:aws:iam::${AWS::AccountId}:role/" +
			awsname.Role("dev", "eu-west-1", "k") + "'}]",
	})
}

func TestOnlyTheFirstNodesGetATunnelOfTheirOwn(t *testing.T) {
	r, fields := newRig(t), onAWS+"pools: [{name: a, count: 12}]"
	r.defaults = versions.NewestDefaults
	r.apply(fields)
	p, _ := r.open(fields)
	listed, _ := r.list(p)
	for _, machine := range listed {
		must(t, p.Run(t.Context(), machine, provider.Command{Args: []string{"true"}}))
	}
	trail := strings.Join(r.trail, "\n")
	expect(t, []int{strings.Count(trail, "eice.test 10.40.0."), strings.Count(trail, "jump "), strings.Count(trail, "dial ")}, []int{mostTunnels + 1, len(listed) - mostTunnels, 0})
}

func TestASurgeGoesPastTheMostAndComesBack(t *testing.T) {
	r, fields := newRig(t), onAWS+"pools: [{name: a, count: 2, rollout: {maxSurge: 1}}]"
	p := r.apply(fields)
	must(t, p.Surge(t.Context(), "a", 1))
	expect(t, r.groups["slipway-dev-pool-a"].size, size{2, 3, 3})
	listed, _ := r.list(p)
	must(t, p.Destroy(t.Context(), listed[0], provider.Removal{Shrink: true}))
	expect(t, r.groups["slipway-dev-pool-a"].size, size{2, 2, 2})
	r.expectNoChanges(fields)
}

func TestEndpointsOutliveAClusterThatSharesItsVPC(t *testing.T) {
	r, fields := newRig(t), inVPC("topology: isolated, subnetIDs: [subnet-0000000a]")+"registry: {url: r.test}"
	r.apply(fields)
	r.add("group", "sg-other", "slipway/nodes=true", "slipway/cluster=other", "slipway/uid=other")
	p, _ := r.open(fields)
	must(t, p.Teardown(t.Context()))
	expect(t, r.changes[len(r.changes)-2:], []string{"update network", "delete network"})
	expect(t, r.warnings, []string{"the VPC endpoints id-EndpointEc2, id-EndpointElasticloadbalancing stay with their security groups, " +
		"since other may rely on them; remove them when no cluster is left"})
}
