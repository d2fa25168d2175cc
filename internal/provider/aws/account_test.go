package aws

import (
	"fmt"
	"slices"
	"testing"

	"slipway/internal/node/versions"
)

func TestDoctorChecksQuotasAndDefaults(t *testing.T) {
	p, _ := newRig(t).open(onAWS + "pools: [{name: a, min: 1, max: 3}]")
	found := map[string]string{}
	for _, finding := range p.Doctor(t.Context()) {
		found[finding.Subject] = fmt.Sprint(finding.IsWarning, " ", finding.Err)
	}
	for subject, want := range map[string]string{
		"the quota of VPCs":                                  "false <nil>",
		"the quota of Elastic IP addresses":                  "false is 5, of which others use 4, but the cluster needs 3; raise L-0263D0A3 in Service Quotas, or set network.sharedNAT",
		"the quota of vCPUs of standard On-Demand Instances": "true is 5, of which others use 0, but the cluster may grow to 8; raise L-1216C47A in Service Quotas",
		"the default key of EBS":                             "true is arn:aws:kms:eu-west-1:111122223333:key/1; if that is customer-managed, its policy must admit the role AWSServiceRoleForAutoScaling",
	} {
		expect(t, found[subject], want)
	}
}

func TestANewerImageIsNamedButNotTaken(t *testing.T) {
	r, fields := newRig(t), onAWS+"pools: [{name: a}]"
	r.apply(fields)
	expect(t, r.warnings, nil)
	r.newest = "ami-00000002"
	r.expectNoChanges(fields)
	expect(t, r.warnings, []string{"there is a newer image for a, control-plane; to replace the nodes with it, set image: ami-00000002"})
}

func TestAddonsOfEKSMoveWithTheMinor(t *testing.T) {
	r, fields := newRig(t), onEKS+"pools: [{name: a}]\n  "
	r.defaults = versions.NewestDefaults
	r.apply(fields + "addons: [{name: aws-efs-csi-driver, eks: {values: {useFIPS: true}}}]")
	expect(t, slices.Compact(r.deployed().all("addons", "EKS::Addon", "AddonVersion")), []string{"v1.34.1-eksbuild.1"})
	r.deployed().expect(t, map[string]string{"addons AwsEfsCsiDriver P ConfigurationValues": `'{"useFIPS":true}'`})
	r.expectRefusal(fields+"addons: [{name: unheard-of, eks: {}}]", "spec.addons[0]: EKS has no add-on unheard-of for 1.34; aws eks describe-addon-versions lists those that it has")
	r.expectRefusal(fields+"addons: [{name: coredns, eks: {version: v9.0.0-eksbuild.1}}]",
		"spec.addons[0].eks.version: EKS has no such version of coredns for 1.34; its default is v1.34.1-eksbuild.1")
	r.apply(fields + "kubernetes: {version: '1.35'}")
	expect(t, r.deployed().all("addons", "EKS::Addon", "AddonVersion"), slices.Repeat([]string{"v1.35.1-eksbuild.1"}, 3))
}

func TestAPoolMayBringItsInstanceProfile(t *testing.T) {
	r := newRig(t)
	r.expectRefusal(onAWS+"pools: [{name: a, instanceProfile: other}]", "spec.pools[0].instanceProfile: this account has no instance profile other")
	site, err := r.apply(onAWS + "pools: [{name: a, instanceProfile: own}]").Site()
	must(t, err)
	expect(t, site.Roles, map[string]string{"own": "Nodes"})
	r.deployed().expect(t, map[string]string{"pool-a Role": "null", "pool-a PolicySlipway P RoleName": "Nodes",
		"pool-a LaunchTemplate P LaunchTemplateData IamInstanceProfile": "{Name: own}"})
}

func TestASubnetWithNoWayOutIsNamed(t *testing.T) {
	r := newRig(t)
	r.survey(inVPC("subnetIDs: [subnet-0000001a, subnet-0000000a]"))
	expect(t, r.warnings, []string{"nodes in subnet-0000000a have no default route, so they may never reach S3 and join; add one to a NAT gateway, or use the topology isolated"})
}
