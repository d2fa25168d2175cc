package spec_test

import (
	"strings"
	"testing"

	"slipway/internal/config/problem/problemtest"
)

const (
	onAWS = "state: s3://acme\n  provider: {aws: {region: eu-west-1}}\n  "
	onEKS = "state: s3://acme\n  provider: {eks: {region: eu-west-1}}\n  pools: [{name: a}]\n  "
)

func network(fields string) string {
	return "state: s3://acme\n  provider: {aws: {region: eu-west-1, network: {" + fields + "}}}"
}

// expectOne wants one problem, and leaves its place out.
func expectOne(t *testing.T, cases map[string]string) {
	t.Helper()
	for fields, want := range cases {
		_, problems := load(header + fields)
		_, got, _ := strings.Cut(problemtest.Report(problems), " spec.")
		problemtest.Equal(t, got, want)
	}
}

func TestMistakesOnAWSAreNamed(t *testing.T) {
	expectOne(t, map[string]string{
		"provider: {aws: {region: eu-west-1}}": "state: must be in S3 on aws, since nodes boot from it; write it like s3://acme-slipway",
		"state: s3://acme/it's":                "state: has an unusable path; use letters, digits and . _ - between single slashes",
		network("topology: isolated"):          "provider.aws.network.topology: isolated nodes reach no public registry; set registry.url, and fill it with slipway images mirror",
		network("zones: [us-east-1a]"):         `provider.aws.network.zones[0]: "us-east-1a" is not a zone of eu-west-1; write one like eu-west-1a`,
		network("vpcID: vpc-01234567"):         "provider.aws.network.vpcID: needs subnetIDs",
		network("cidr: 10.96.0.0/16"):          "provider.aws.network.cidr: 10.96.0.0/16 overlaps kubernetes.serviceCIDR 10.96.0.0/12; choose ranges that are apart",
		network("zones: [eu-west-1a]") + "\n  pools: [{name: a, zones: [eu-west-1b]}]": "pools[0].zones[0]: the network has no subnet in eu-west-1b; use eu-west-1a",
		onAWS + "pools: [{name: a, min: 3, max: 2}]":                                   "pools[0].max: is below min",
		onAWS + "pools: [{name: a, count: 3, max: 4}]":                                 "pools[0].count: is a fixed size; keep it, or min and max",
		onAWS + "pools: [{name: a, instanceTypes: [g5.xlarge, m7gd.large]}]":           "pools[0].instanceTypes[1]: m7gd.large is arm64, but g5.xlarge is amd64; give each architecture a pool",
		onAWS + "pools: [{name: a, iam: {statements: [{Effect: Allow, Action: x}]}}]":  "pools[0].iam.statements[0]: needs one of Resource, NotResource",
		onAWS + "controlPlane: {spot: true}":                                           "controlPlane.spot: would let AWS take etcd's machines away; use it for pools only",
		"pools: [{name: a, spot: true}]":                                               "pools[0].spot: is for the aws and eks providers",
		"pools: [{name: a, max: 3}]":                                                   "pools[0].max: is for the aws and eks providers; local pools have a fixed size",
	})
}

func TestAnEmptyListOfZonesOrSubnetsIsTheDefault(t *testing.T) {
	const empty = "zones: [], subnetIDs: []"
	s := mustLoad(t, network(empty)+"\n  controlPlane: {"+empty+"}\n  pools: [{name: a, "+empty+"}]").Cluster.Spec
	if n := s.Provider.AWS.Network; n.Zones != nil || n.SubnetIDs != nil || s.ControlPlane.Given() != nil || s.Pools[0].Given() != nil {
		t.Errorf("got %+v", s)
	}
}

func TestWhatEKSCannotDoNamesTheAlternative(t *testing.T) {
	const orAWS = ", or use the aws provider"
	expectOne(t, map[string]string{
		onEKS + "controlPlane: {count: 3}":                                    "controlPlane.count: AWS sizes the control plane of EKS; take it away" + orAWS,
		onEKS + "controlPlane: {apiServer: {args: {v: 2}}}":                   "controlPlane.apiServer.args: EKS takes no flags; take them away" + orAWS,
		onEKS + "controlPlane: {apiServer: {files: [{name: a, content: b}]}}": "controlPlane.apiServer.files: EKS takes no files; put an admission webhook under addons" + orAWS,
		onEKS + "controlPlane: {node: {packages: [jq]}}":                      "controlPlane.node: EKS has no control-plane machines of yours; put it on a pool" + orAWS,
		onEKS + "backup: {every: 1h}":                                         "backup: EKS gives no access to etcd; back objects up with AWS Backup or Velero" + orAWS,
		onEKS + "kubernetes: {version: 1.34.3}":                               "kubernetes.version: AWS chooses the patch on EKS; name the minor alone" + orAWS,
		onEKS + "authentication: {aws: {backendMode: CRD}}":                   "authentication.aws.backendMode: EKS has no CRD backend; use AccessEntries or EKSConfigMap, or the aws provider",
		onEKS + "authentication: {aws: {backendMode: MountedFile}}":           "authentication.aws.backendMode: EKS has no MountedFile backend; use AccessEntries or EKSConfigMap, or the aws provider",
	})
}

func TestMistakesInProductionSettingsAreNamed(t *testing.T) {
	const role = "workloadRoles: [{serviceAccount: "
	eks := func(fields string) string { return strings.Replace(onEKS, "eu-west-1", "eu-west-1, "+fields, 1) }
	expectOne(t, map[string]string{
		onAWS + role + "api, policyARNs: ['arn:aws:iam::aws:policy/X']}]": `workloadRoles[0].serviceAccount: "api" is not a service account; write it like shop/api, with its namespace`,
		onAWS + role + "shop/api}]":                                       "workloadRoles[0]: gives no rights; add policyARNs or statements, or name a role in roleARN",
		onAWS + "pools: [{name: a, diskIOPS: 10}]":                        "pools[0].diskIOPS: must be from 3000 to 25000 for 50 GiB of gp3",
		onAWS + "pools: [{name: a, diskType: gp2, diskThroughput: 200}]":  "pools[0].diskThroughput: cannot be chosen for gp2; use diskType gp3",
		onAWS + "pools: [{name: a, onDemandBase: 1}]":                     "pools[0].onDemandBase: must be 0 or more, in a pool with spot: true",
		onAWS + "pools: [{name: a, karpenter: true, repair: true}]":       "pools[0].repair: is for a pool with a group; Karpenter has its own way, under karpenter",
		onAWS + "pools: [{name: a, karpenter: {limits: {cpu: many}}}]":    `pools[0].karpenter.limits.cpu: "many" is not a quantity; write one like 400 or 1000Gi`,
		onAWS + "platform: {karpenter: {version: 1.10.0}}":                "platform.karpenter.version: does not keep to a pool's max; use 1.11.0 or later",
		onAWS + "addons: [{name: coredns, eks: {}}]":                      "addons[0].eks: is for the eks provider; use the add-on's chart, under helm",
		onAWS + "platform: {storage: true}\n  controlPlane: {apiServer: {args: {service-account-issuer: x}}}": "controlPlane.apiServer: sets service-account-issuer, " +
			"but workloadRoles, platform.storage and platform.karpenter need Slipway's issuer; keep one of the two",
		"pools: [{name: a, rollout: {maxSurge: 1}}]":       "pools[0].rollout.maxSurge: is for the aws and eks providers",
		onEKS + "kubernetes: {serviceCIDR: 100.64.0.0/16}": "kubernetes.serviceCIDR: must be a private range from /12 to /24 on EKS, within one of 10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16",
		onEKS + "authentication: {aws: {identityMappings: [{arn: 'arn:aws:iam::111122223333:role/AWSReservedSSO_A_0', username: a}]}}": "authentication.aws.identityMappings[0].arn: " +
			"EKS refuses an SSO role without its path as an access entry; write the ARN that IAM shows, or use backendMode EKSConfigMap",
		onAWS + "pools: [{name: a, karpenter: true, labels: {karpenter.sh/team: a, karpenter.sh/capacity-type: spot, kubernetes.io/role: a}}]": "pools[0].labels.karpenter.sh/team: " +
			"is kept for Karpenter, which refuses it in a NodePool; use a domain of your own",
		eks("network: {apiAccess: [10.0.0.0/8]}"): "provider.eks.network.apiAccess: has only private ranges, which EKS's public endpoint refuses; " +
			"add a public one, or set controlPlane.endpoint.internal",
	})
}
