package importer_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"slipway/internal/config/importer"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
)

var update = flag.Bool("update", false, "write the golden files")

// load stands for validate here; the cli's tests put the same specs through all of it.
func load(text []byte) error {
	var problems problem.List
	spec.Load([]string{"-"}, bytes.NewReader(text), &problems)
	return problems.Err()
}

func tryImport(text string) (specText, notes string, err error) {
	result, err := importer.Import([]string{"-"}, strings.NewReader(text), load)
	return string(result.Spec), strings.Join(append(result.Notes, ""), "\n"), err
}

func mustImport(t *testing.T, text string) (specText, notes string) {
	t.Helper()
	specText, notes, err := tryImport(text)
	if err != nil {
		t.Fatal(err)
	}
	return specText, notes
}

func fixtures(t testing.TB) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, name := range []string{"kops", "eksctl", "karpenter", "talos", "aws-auth"} {
		data, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
		if err != nil {
			t.Fatal(err)
		}
		texts[name] = string(data)
	}
	return texts
}

func TestEachSourceGivesItsSpecAndNotes(t *testing.T) {
	for name, text := range fixtures(t) {
		specText, notes := mustImport(t, text)
		for file, got := range map[string]string{name + ".spec": specText, name + ".notes": notes} {
			file = filepath.Join("testdata", file)
			if *update {
				if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if want, _ := os.ReadFile(file); string(want) != got {
				t.Errorf("%s (-want +got):\n%s", file, cmp.Diff(string(want), got))
			}
		}
	}
}

func TestTheWayAFileWasSavedMakesNoDifference(t *testing.T) {
	forms := map[string]func(string) string{
		"CRLF with a mark": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"UTF-16": func(s string) string {
			var data []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
				data = append(data, byte(unit), byte(unit>>8))
			}
			return string(data)
		},
		"capitals": func(s string) string {
			return regexp.MustCompile(`(?m)^(spec|metadata|kind|machine|cluster|data|nodeGroups):.?[\w ]*$`).ReplaceAllStringFunc(s, strings.ToUpper)
		},
	}
	for name, text := range fixtures(t) {
		wantSpec, wantNotes := mustImport(t, text)
		for form, save := range forms {
			if specText, notes := mustImport(t, save(text)); specText != wantSpec || !strings.EqualFold(notes, wantNotes) {
				t.Errorf("%s as %s:\n%s%s", name, form, cmp.Diff(wantSpec, specText), cmp.Diff(wantNotes, notes))
			}
		}
	}
}

// Whatever block a new field is put in, it shows: in the spec, in a note on it or its block, or in an error.
func TestNoFieldIsLostInSilence(t *testing.T) {
	key := regexp.MustCompile(`^( *)\w+:( [^|]|$)`)
	for name, text := range fixtures(t) {
		_, before := mustImport(t, text)
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			match := key.FindStringSubmatch(line)
			if match == nil {
				continue
			}
			specText, notes, err := tryImport(strings.Join(lines[:i], "\n") + "\n" + match[1] + "novelty: seen\n" + strings.Join(lines[i:], "\n"))
			if err != nil || strings.Contains(specText+notes, "novelty") || blockIsListed(lines, i, before) {
				continue
			}
			t.Errorf("%s: a field added at line %d is lost", name, i+1)
		}
	}
}

func blockIsListed(lines []string, i int, notes string) bool {
	depth := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	isListed := func(line int) bool {
		return regexp.MustCompile(fmt.Sprintf(`(?m)^<stdin>:%d:.*not carried over|also at .*<stdin>:%[1]d:|^Left out.*(\(|, )%[1]d[,)]`, line+1)).MatchString(notes)
	}
	for inner := depth(lines[i]); i >= 0 && lines[i] != "---"; i-- {
		if isFirst := i == 0 || lines[i-1] == "---"; depth(lines[i]) < inner || isFirst {
			inner = depth(lines[i])
			if isListed(i) {
				return true
			}
		}
	}
	return false
}

const (
	awsAuth   = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: aws-auth}\ndata:\n"
	kopsHead  = "apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: a}\n"
	eksHead   = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: a, region: eu-west-1}\n"
	classHead = "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: a}\nspec:\n"
	admin     = "arn:aws:iam::111122223333:role/Admin"
)

func TestBadInputIsRefusedWithItsLine(t *testing.T) {
	for _, test := range [][2]string{
		{awsAuth + "  mapRoles:\n    - rolearn: " + admin + "\n      username: a\n",
			"<stdin>:5:3: data.mapRoles: must be text, or the authenticator reads none of its entries; write mapRoles: |"},
		{awsAuth + "  mapRoles: |\n    - rolearn: " + admin + "\n      groups:\n        - one\n         - two\n",
			"<stdin>:8:11: data.mapRoles[0].groups[0]: takes in the next line, which is indented too far; line the dashes up, or quote the group if it is meant"},
		{awsAuth + "  mapRoles: |\n    - rolearn: " + admin + "\n       username: a\n",
			"<stdin>:7:16: invalid YAML: mapping values are not allowed in this context; check the indentation and the quotes"},
		{awsAuth + "  mapRoles: |\n    rolearn: " + admin + "\n", "<stdin>:5:3: data.mapRoles: must be a list, not a mapping"},
		{awsAuth + "  mapUsers: |\n    - username: a\n", "<stdin>:6:7: data.mapUsers[0]: names no role or user; give it a rolearn, userarn or arn"},
		{awsAuth + "  mapUsers: \"- username: a\"\n", "<stdin>:5:3: data.mapUsers[0]: names no role or user; give it a rolearn, userarn or arn"},
		{"spec:\n  hooks: []\n  hooks: []\n", "<stdin>:3:3: spec.hooks: duplicate key; it is already set at line 2"},
		{"spec:\n  fileAssets: [{name: a, isBase64: true, content: '*'}]\n", "<stdin>:2:42: spec.fileAssets[0].content: is not base64, though isBase64 is true"},
		{eksHead + "nodeGroups: [{minSize: few}]\n", "<stdin>:4:15: nodeGroups[0].minSize: must be a whole number, 0 or more"},
		{kopsHead + "---\n" + eksHead, "<stdin>:5:1: a second cluster; the first is at <stdin>:1:1, and one import takes one"},
		{classHead + "  userData: |\n    Content-Type: multipart/mixed; boundary=A\n\n    --B\n",
			"<stdin>:5:3: spec.userData: line 3 of it: no line is the boundary that Content-Type names; start each part with -- and that boundary"},
		{eksHead + "---\napiVersion: karpenter.sh/v1\nkind: NodePool.\n", "<stdin>:6:1: kind: unknown kind; did you mean NodePool?"},
		{"apiVersion: kops.k8s.io/v1alpha2\nspec: {hooks: []}\n", "<stdin>:1:1: has no kind; the choices are Cluster, InstanceGroup, SSHCredential, Keyset"},
		{"kind: Deployment\n", "<stdin>:1:1: nothing to import: it is no kOps, eksctl, Karpenter, Talos, aws-auth or authenticator document that import reads"},
		{"# nothing\n", "<stdin>: there is no document to import"},
	} {
		if specText, _, err := tryImport(test[0]); fmt.Sprint(err) != test[1] || specText != "" {
			t.Errorf("%s\ngave %v\nwant %s", test[0], err, test[1])
		}
	}
}

func TestTheAPIServersRangeWinsEveryTime(t *testing.T) {
	const text = "spec: {kubeAPIServer: {serviceClusterIPRange: 10.1.0.0/16}, kubeControllerManager: {serviceClusterIPRange: 10.2.0.0/16}}"
	for range 20 {
		if specText, _ := mustImport(t, text); !strings.Contains(specText, "serviceCIDR: 10.1.0.0/16") {
			t.Fatal(specText)
		}
	}
}

func TestOddInputIsCarriedOverOrNoted(t *testing.T) {
	for _, test := range []struct{ name, source, inSpec, inNotes string }{
		{"MIME with no blank lines",
			classHead + "  userData: |\n    MIME-Version: 1.0\n    Content-Type: multipart/mixed; boundary=\"B\"\n    --B\n" +
				"    Content-Type: text/x-shellscript\n    #!/bin/sh\n    echo one\n\n    echo two\n    --B--\n",
			"content: |\n              #!/bin/sh\n              echo one\n\n              echo two\n", "line 5 of it: no blank line follows the MIME headers"},
		{"the API does not fall open", kopsHead + "spec: {kubernetesApiAccess: [pl-0123]}", "apiAccess: [192.0.2.0/24]", "apiAccess takes IPv4 ranges only"},
		{"a version that is too new", kopsHead + "spec: {kubernetesVersion: v1.99.0}", `version: "1.37"`, "lowered from 1.99"},
		{"a refused range leaves the version", kopsHead + "spec: {kubernetesVersion: v1.34.2, serviceClusterIPRange: 10.244.0.0/20}", "version: 1.34.2", "TODO: validate refuses this"},
		{"a file that the source lacks", "spec: {kubeAPIServer: {auditPolicyFile: /srv/a.yaml}}", "from: {secret: {name: imported, key: a.yaml}}", "the source does not hold the file"},
		{"a file that a unit reads too stays",
			"spec:\n  kubeAPIServer: {oidcCAFile: /srv/ca.pem}\n  fileAssets: [{path: /srv/ca.pem, content: x}]\n  hooks: [{manifest: ExecStart=/bin/cat /srv/ca.pem}]", "- path: /srv/ca.pem", ""},
		{"a raw unit is started", "spec: {hooks: [{name: a, useRawManifest: true, manifest: \"[Service]\\nExecStart=/bin/true\\n\"}]}", "enable: true", ""},
		{"another cloud", kopsHead + "spec: {cloudProvider: gce}", "hosts: [control-plane-1.invalid]", "makes machines on AWS only"},
		{"v1alpha3", kopsHead + "spec: {networking: {podCIDR: 10.8.0.0/16}, authentication: {oidc: {groupsClaims: [teams]}}}", "oidc-groups-claim: teams", ""},
		{"a blanked id", eksHead + "vpc: {id: vpc-xxx}", "vpcID: vpc-00000000000000000", "the source's is no vpc id"},
		{"two names that become one", eksHead + "nodeGroups: [{name: A_b}, {name: a-b}]", "name: a-b-2", "the pool is named a-b-2"},
		{"accents, however they are spelt", eksHead + "nodeGroups: [{name: caf\u00e9}, {name: cafe\u0301}]", "name: cafe-2", ""},
		{"a group of another cluster", kopsHead + "---\napiVersion: kops/v1alpha2\nkind: InstanceGroup\nmetadata: {labels: {kops.k8s.io/cluster: b}}", "name: a", "names another cluster"},
		{"a quantity as kOps saves it", "spec: {kubeControllerManager: {horizontalPodAutoscalerTolerance: 150m}}", "horizontal-pod-autoscaler-tolerance: 0.15", ""},
		{"a config with no kind", "apiVersion: v1alpha1\nkind: KubeAuthenticationConfig\nconfiguration: {anonymous: {enabled: true}}", "kind: AuthenticationConfiguration", ""},
		{"Node and RBAC come first", "cluster: {apiServer: {authorizationConfig: [{type: Webhook, name: opa}]}}", "type: RBAC\n              - name: opa", ""},
		{"kernel defaults", "spec: {kubelet: {protectKernelDefaults: true}}", "protectKernelDefaults: true", "set them under sysctls"},
		{"a list from kubectl", `{"kind": "List", "items": [{"kind": "ConfigMap", "data": {"mapRoles": "- {rolearn: '` + admin + `', username: a}"}}]}`, "arn: " + admin, ""},
		{"a patch wins over its machine", "machine: {type: controlplane, sysctls: {a.b: one}}\n---\nmachine: {sysctls: {a.b: two}}", "a.b: two", "the value at <stdin>:3:21 takes its place"},
		{"text that YAML would misread", "machine: {files: [{path: /a, content: \"  x: #\\r\\n\"}]}", `content: "  x: #\r\n"`, ""},
	} {
		if specText, notes := mustImport(t, test.source); !strings.Contains(specText, test.inSpec) || !strings.Contains(notes, test.inNotes) {
			t.Errorf("%s: want %q and the note %q in\n%s%s", test.name, test.inSpec, test.inNotes, specText, notes)
		}
	}
}
