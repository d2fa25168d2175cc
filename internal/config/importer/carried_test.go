package importer_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/config/importer"
)

// carried is a source, and what its spec and its notes have and lack. Runs of white space count as one.
type carried struct {
	name, source string
	has, lacks   []string
}

func expectCarried(t *testing.T, cases []carried) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			specText, notes := mustImport(t, c.source)
			if err := load([]byte(specText)); err != nil {
				t.Errorf("%v in\n%s", err, specText)
			}
			output := strings.Join(strings.Fields(specText+notes), " ")
			for _, piece := range c.has {
				if !strings.Contains(output, piece) {
					t.Errorf("want %q in\n%s%s", piece, specText, notes)
				}
			}
			for _, piece := range c.lacks {
				if strings.Contains(output, piece) {
					t.Errorf("want no %q in\n%s%s", piece, specText, notes)
				}
			}
		})
	}
}

func all(pieces ...string) []string { return pieces }

func TestWhatEksctlWouldHaveDoneIsCarried(t *testing.T) {
	const group = "managedNodeGroups: [{name: w}]\n"
	expectCarried(t, []carried{
		{"its defaults", eksHead + "managedNodeGroups: [{name: w, minSize: 1, maxSize: 6, privateNetworking: true}]",
			all("diskGiB: 80", "instanceTypes: [m5.large]", "metrics: true", "sharedNAT: true", "autoscaler: enabled: false", "metadataHops: 2", "eks.amazonaws.com/nodegroup: w"), nil},
		{"a group keeps the size that it had", eksHead + "nodeGroups: [{name: w, minSize: 1, desiredCapacity: 4, maxSize: 6}]", all("min: 4 max: 6"), nil},
		{"an autoscaler's rights show that one runs", eksHead + "nodeGroups: [{name: w, minSize: 1, desiredCapacity: 4, maxSize: 6, iam: {withAddonPolicies: {autoScaler: true}}}]",
			all("min: 1 max: 6"), all("enabled: false")},
		{"pods that were barred from the node's role stay so", eksHead + "nodeGroups: [{name: w, disablePodIMDS: true}]", nil, all("metadataHops")},
		{"a service account's role", eksHead + group + "iam: {serviceAccounts: [{metadata: {name: shop}, attachPolicyARNs: ['arn:aws:iam::aws:policy/AmazonSQSFullAccess']}]}",
			all(`serviceAccount: default/shop policyARNs: ["arn:aws:iam::aws:policy/AmazonSQSFullAccess"]`, "TODO: eksctl made this service account"), nil},
		{"a role that exists", eksHead + group + "iam: {podIdentityAssociations: [{namespace: a, serviceAccountName: b, roleARN: '" + admin + "'}]}",
			all("serviceAccount: a/b", "roleARN: "+admin, "must trust pods.eks.amazonaws.com"), nil},
		{"well-known rights", eksHead + group + "iam: {serviceAccounts: [{metadata: {name: dns}, wellKnownPolicies: {externalDNS: true}}]}", all("route53:ChangeResourceRecordSets"), nil},
		{"the EBS driver", eksHead + group + "addons: [{name: aws-ebs-csi-driver}]", all("storage: true"), all("eks: {}")},
		{"another add-on and its role", eksHead + group + "addons: [{name: aws-efs-csi-driver}]", all("name: aws-efs-csi-driver", "kube-system/efs-csi-controller-sa"), nil},
		{"enforced policies", eksHead + group + `addons: [{name: vpc-cni, configurationValues: '{"enableNetworkPolicy": "true"}'}]`, all("networkPolicy: true"), nil},
		{"aws-auth is kept", eksHead + group + "iamIdentityMappings: [{arn: '" + admin + "', username: a}]", all("backendMode: [EKSConfigMap]"), nil},
		{"a subnet by its name", eksHead + "vpc: {subnets: {private: {one: {az: eu-west-1a}, two: {az: eu-west-1b}}}}\nnodeGroups: [{name: w, subnets: [one]}]", all("zones: [eu-west-1a]"), nil},
		{"Fargate alone", eksHead + "fargateProfiles: [{name: a}]", all("name: system", "not carried over: TODO: Slipway runs no pods on Fargate"), nil},
	})
}

func TestWhatKopsWouldHaveDoneIsCarried(t *testing.T) {
	group := func(role, fields string) string {
		return "\n---\napiVersion: kops.k8s.io/v1alpha2\nkind: InstanceGroup\nmetadata: {name: g}\nspec: {role: " + role + ", " + fields + "}\n"
	}
	expectCarried(t, []carried{
		{"its defaults", kopsHead + "spec: {cloudProvider: aws}" + group("Node", "minSize: 1, maxSize: 3") + group("Master", "minSize: 1"),
			all("storage: true", "diskGiB: 128", "diskGiB: 64", "autoscaler: enabled: false", "kops.k8s.io/instancegroup: g"), all("metadataHops")},
		{"Calico's policies", kopsHead + "spec: {networking: {calico: {}}}", all("networkPolicy: true", "none of calico's own kinds"), nil},
		{"a pod network of one's own", kopsHead + "spec: {networking: {cni: {}}, kubeProxy: {enabled: false}}", all("cni: none", "name: pod-network", "kubeProxy: enabled: false"), nil},
		{"pods' roles", kopsHead + "spec: {iam: {serviceAccountExternalPermissions: [{name: a, namespace: b, aws: {policyARNs: ['arn:aws:iam::aws:policy/X']}}]}}", all("serviceAccount: b/a"), nil},
		{"an add-on's chart has its place", kopsHead + "spec: {certManager: {enabled: true}, metricsServer: {enabled: true}}", all("name: cert-manager", "metrics: true"), nil},
		{"v1alpha3's blocks", kopsHead + "spec: {cloudProvider: {aws: {loadBalancerController: {enabled: true}}}}", all("kube-system/aws-load-balancer-controller"), nil},
		{"a worker's hop limit", kopsHead + group("Node", "instanceMetadata: {httpPutResponseHopLimit: 3}"), all("metadataHops: 2"), nil},
		{"never the control plane's", kopsHead + group("Master", "instanceMetadata: {httpPutResponseHopLimit: 3}"), all("which opens the cluster's keys"), all("metadataHops")},
		{"gates that the raised version lacks",
			kopsHead + "spec: {kubernetesVersion: 1.23.1, kubeAPIServer: {featureGates: {CSIMigrationAWS: 'true', ImageVolume: 'true'}}, kubelet: {featureGates: {CSIMigrationAWS: 'true'}}}",
			all("feature-gates: ImageVolume=true", "has no gate to set for CSIMigrationAWS"), all("CSIMigrationAWS=", "featureGates: CSI")},
	})
}

func TestKarpentersSettingsAreCarried(t *testing.T) {
	pool := func(requirements, rest string) string {
		return "apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {name: w}\nspec:\n  template: {spec: {requirements: [" + requirements + "]}}\n  " + rest
	}
	expectCarried(t, []carried{
		{"limits and disruption", pool("{key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m]}", "limits: {cpu: 400}\n  disruption: {consolidateAfter: 1m}"),
			all("limits: {cpu: 400}", "consolidateAfter: 1m", "key: karpenter.k8s.aws/instance-category", "platform: karpenter: true"), nil},
		{"a pool for the controller", pool("", ""), all("name: system count: 2", "Karpenter's controller needs nodes"), nil},
		{"GPUs by family", pool("{key: karpenter.k8s.aws/instance-family, operator: In, values: [g5]}", ""), all("image: al2023-nvidia"), nil},
		{"a Provisioner's defaults", "apiVersion: karpenter.sh/v1alpha5\nkind: Provisioner\nmetadata: {name: w}\nspec: {ttlSecondsAfterEmpty: 30}",
			all("expireAfter: Never", "consolidateAfter: 30s", "consolidationPolicy: WhenEmpty"), nil},
	})
}

func TestTalosIsReadWithItsPatches(t *testing.T) {
	const machine = "machine: {type: controlplane, sysctls: {a.b: one, c.d: two}, files: [{path: /a, content: x}, {path: /b, content: y}]}\n---\n"
	expectCarried(t, []carried{
		{"a field is deleted", machine + "machine: {sysctls: {$patch: delete}}", all("path: /a"), all("a.b", "patch")},
		{"an item is deleted", machine + "machine: {files: [{path: /a, $patch: delete}]}", all("path: /b"), all("path: /a", "patch")},
		{"a JSON patch", machine + "- {op: replace, path: /machine/sysctls/a.b, value: three}\n- {op: remove, path: /machine/files/1}\n- {op: add, path: /machine/files/-, value: {path: /c, content: z}}",
			all("a.b: three", "c.d: two", "path: /a", "path: /c"), all("path: /b")},
		{"an operation that is not read", machine + "- {op: move, from: /machine/a, path: /machine/b}", all("only the operations add, replace and remove"), nil},
		{"no kube-proxy means a pod network of one's own", "cluster: {proxy: {disabled: true}}", all("cni: none", "kubeProxy: enabled: false"), nil},
		{"an empty list asks for nothing", "cluster: {clusterName: a, extraManifests: []}", nil, all("TODO")},
		{"modules", "machine: {kernel: {modules: [{name: nbd, parameters: [max_part=8]}]}}", all("/etc/modules-load.d/nbd.conf", "options nbd max_part=8"), nil},
		{"a virtual address", "machine: {network: {interfaces: [{vip: {ip: 192.0.2.10}}]}}", all("virtualIP: 192.0.2.10"), nil},
		{"a node's document", machine + "apiVersion: v1alpha1\nkind: KubeNodeConfig\nlabels: {rack: a}", all("labels: {rack: a}"), nil},
		{"mirrors with paths", "machine: {registries: {mirrors: {a.test: {endpoints: ['https://m.test/v2/a'], overridePath: true}, b.test: {endpoints: ['https://m.test/b']}}}}",
			all(`a.test: ["https://m.test/v2/a"]`, `b.test: ["https://m.test/b/v2"]`), nil},
	})
}

func TestTalosPatchesGoToTheNodesThatTheirFilesName(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"controlplane.yaml": "machine: {nodeLabels: {is: plane}}", "worker.yaml": "machine: {nodeLabels: {is: worker}}"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	result, err := importer.Import([]string{dir}, nil, load)
	if err != nil || !regexp.MustCompile(`(?s)controlPlane:.*is: plane.*name: workers.*is: worker`).Match(result.Spec) {
		t.Errorf("%v\n%s", err, result.Spec)
	}
}

func TestNotesAreRanked(t *testing.T) {
	_, notes := mustImport(t, eksHead+"upgradePolicy: {supportType: STANDARD}\nnodeGroups:\n"+
		"- {name: a, disablePodIMDS: true, amiFamily: Ubuntu2204, ebsOptimized: true}\n- {name: b, disablePodIMDS: true, amiFamily: Ubuntu2204, ebsOptimized: true}\ngitops: {flux: {}}\n")
	const want = `<stdin>:1:1: spec.state: TODO: a placeholder; name an S3 bucket of yours
<stdin>:8:1: gitops: not carried over: TODO: put Flux's manifests under addons
<stdin>:6:35: nodeGroups[0].amiFamily: not carried over: Slipway's EKS nodes run AL2023 (also at <stdin>:7:35)
Left out, as the new cluster has no use for them (with their lines): upgradePolicy (4), nodeGroups[].ebsOptimized (6, 7)
`
	if diff := cmp.Diff(want, notes); diff != "" {
		t.Error(diff)
	}
}
