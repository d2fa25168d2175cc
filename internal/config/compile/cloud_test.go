package compile_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"sort"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"slipway/internal/config/compile"
	"slipway/internal/config/compile/compiletest"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/config/userdata"
	"slipway/internal/node/versions"
)

const (
	onAWS    = "state: s3://acme\n  provider: {aws: {region: eu-west-1}}\n  "
	isolated = "state: s3://acme\n  provider: {aws: {region: eu-west-1, network: {topology: isolated}}}\n  registry: {url: r.example.com/m}\n  "
)

// addon returns the objects of one of Slipway's own, as YAML.
func addon(desired *compile.Desired, name string) (text string) {
	for _, manifest := range desired.Addons {
		if object, _ := yaml.Marshal(manifest.Object.Object); manifest.Addon == "slipway/"+name {
			text += string(object)
		}
	}
	return text
}

func TestTheAutoscalerFitsItsCluster(t *testing.T) {
	const scaled, image = "pools: [{name: a, max: 2}]\n  ", "/autoscaling/cluster-autoscaler:"
	for fields, want := range map[string]string{
		onAWS + scaled: "image: registry.k8s.io" + image + "v1.34.5",
		onAWS + scaled + "kubernetes: {version: 1.36}": "image: registry.k8s.io" + image + "v1.36.1",
		isolated + scaled: "image: r.example.com/m" + image,
		isolated + scaled + "autoscaler: {registry: registry.k8s.io/}": "image: registry.k8s.io" + image,
		isolated + scaled + "# no global STS":                          "value: regional",
		onAWS + "autoscaler: {enabled: true, args: {expander: $(x)}}":  "--expander=$$(x)",
		onAWS + "pools: [{name: a, min: 2, max: 2}]":                   "",
		onAWS + "pools: [{name: a, karpenter: true, max: 2}]":          "",
		onAWS + scaled + "autoscaler: {enabled: false}":                "",
	} {
		if got := addon(compiletest.Compile(t, fields), "autoscaler"); !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("%s\nwant %q in:\n%s", fields, want, got)
		}
	}
}

func TestTheManualHasEachMinorsTags(t *testing.T) {
	manual, _ := os.ReadFile("../../../docs/aws.md")
	for minor := versions.OldestMinor; minor <= versions.NewestMinor; minor++ {
		version := versions.Kubernetes{Minor: minor}
		_, autoscaler, _ := strings.Cut(version.AutoscalerImage(""), ":")
		_, controller, _ := strings.Cut(version.CloudControllerImage(), ":")
		if row := fmt.Sprintf("| 1.%d | %s | %s |", minor, autoscaler, controller); !strings.Contains(string(manual), row) {
			t.Errorf("docs/aws.md lacks %s", row)
		}
	}
}

func TestBootContentStaysOutOfUserDataAndKarpentersObjects(t *testing.T) {
	var seen []string
	for _, value := range []string{"one", "two"} {
		t.Setenv("TOKEN", value)
		desired := compiletest.Compile(t, onAWS+"pools: [{name: a}, {name: b, karpenter: true}]\n  node: {hooks: [{name: h, script: "+value+"}], files: [{path: /f, from: {env: TOKEN}}]}")
		seen = append(seen, fmt.Sprint(desired.Pools[1].Shape, string(desired.Pools[1].UserData), addon(desired, "karpenter")))
	}
	expect(t, seen[1], seen[0])
	expect(t, strings.Count(seen[0], "agent settle"), 2)
}

func TestAnEmptyListAsksNothingOfKarpenter(t *testing.T) {
	objects := func(fields string) string {
		const inVPC = "state: s3://acme\n  provider: {aws: {region: eu-west-1, network: {vpcID: vpc-01234567, subnetIDs: [subnet-01234567]}}}\n  "
		return addon(compiletest.Compile(t, inVPC+"pools: [{name: a, karpenter: true"+fields+"}]"), "karpenter")
	}
	expect(t, objects(", instanceTypes: [], zones: [], subnetIDs: []"), objects(""))
}

func TestUserDataHasEC2sLimitToTheByte(t *testing.T) {
	var noise []byte
	for len(noise) < 20000 {
		block := sha256.Sum256(noise)
		noise = append(noise, block[:]...)
	}
	text := "#!" + base64.StdEncoding.EncodeToString(noise)
	stub := compiletest.Compile(t, onAWS+"pools: [{name: a}]").Pools[1].Parts[0]
	sizeOf := func(script string) int {
		return len(userdata.ForEC2([]userdata.Part{stub, {Name: "big.sh", Type: "text/x-shellscript", Body: []byte(script)}}))
	}
	near := 16384 + sort.Search(len(text)-16384, func(n int) bool { return sizeOf(text[:16384+n]) >= 16384 })
	scripts := map[int]string{}
	// Compression skips some sizes, and another start skips others.
	for start := "#!/"; scripts[16384] == "" || scripts[16385] == ""; start += "x" {
		for n := near - 40; n < near+40; n++ {
			scripts[sizeOf(start+text[2:n])] = start + text[2:n]
		}
	}
	for size, want := range map[int]string{16384: "", 16385: fmt.Sprintf("c.yaml:7:11: spec.pools[0]: the user data of pool a is 16385 bytes after compression, above the limit of 16384; "+
		"its parts are 00-slipway.sh (%d), big.sh (%d); move large ones to files or hooks", len(stub.Body), len(scripts[16385]))} {
		input, problems := compiletest.Load(t, onAWS+"pools: [{name: a, node: {userData: [{name: big.sh, content: '"+scripts[size]+"'}]}}]")
		expect(t, len(compiletest.Finish(t, input, nil, problems).Pools[1].UserData), size)
		problemtest.Expect(t, problems, want)
	}
}

func TestIsolatedNodesFetchNothingFromOutside(t *testing.T) {
	expectReports(t, []report{
		{"packages", isolated + "pools: [{name: a, node: {packages: [jq]}}]",
			"c.yaml:8:11: spec.pools[0]: pool a needs the packages jq, but isolated nodes reach no package mirror; name yours in a file under /etc/apt, or set proxy"},
		{"packages and a mirror", isolated + "node: {packages: [jq], files: [{path: /etc/apt/sources.list, content: deb}]}", ""},
		{"a mirror in a cloud-config's first line", isolated + "node: {packages: [jq], userData: [{name: a, type: text/cloud-config, content: 'apt: {}'}]}", ""},
		{"another region", isolated + "node: {files: [{path: /f, from: {awsSecret: {name: s, region: us-east-1}}}]}",
			"c.yaml:8:19: spec.node.files[0].path: comes from us-east-1, but an isolated node reaches only eu-west-1; replicate the value there"},
	})
}

func TestKarpentersSettingsPassThrough(t *testing.T) {
	objects := addon(compiletest.Compile(t, onAWS+`pools: [{name: a, max: 9, karpenter: {limits: {cpu: 400}, disruption: {budgets: [{nodes: "1"}]}, expireAfter: Never,
    requirements: [{key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}]}}]`), "karpenter")
	for _, want := range []string{"cpu: \"400\"\n    nodes: \"9\"", "- nodes: \"1\"", "expireAfter: Never", "- spot\n        - on-demand", "maxPods: 110"} {
		expect(t, strings.Count(objects, want), 1)
	}
	expect(t, strings.Count(objects, "capacity-type"), 1)
}

func TestKarpentersUserDataChangesOnlyWithTheUsersParts(t *testing.T) {
	packed := func(script string, kept []byte) []byte {
		input, problems := compiletest.Load(t, onAWS+"pools: [{name: k, karpenter: true, node: {userData: [{name: a.sh, content: '#!"+script+"'}]}}]")
		compiletest.Resolve(t, input, nil, problems)
		return compile.Compile(compile.Inputs{Spec: input, Kubernetes: versions.Kubernetes{Minor: 34}, Karpenter: map[string]compile.Kept{"k": {UserData: kept}}}, problems).Pool("k").UserData
	}
	earlier := compiletest.Compile(t, onAWS+"pools: [{name: k}]").Pool("k").Parts[0]
	earlier.Body = bytes.Replace(earlier.Body, []byte("set -eu"), []byte("set -eu # of an earlier release"), 1)
	released := userdata.Archive([]userdata.Part{earlier, {Name: "a.sh", Type: "text/x-shellscript", Body: []byte("#!one")}})
	expect(t, packed("one", released), released)
	expect(t, packed("two", released), packed("two", nil))
}

func TestGPUTypesOnEKSGetADriverAndAPlugin(t *testing.T) {
	input, problems := compiletest.Load(t, "state: s3://acme\n  provider: {eks: {region: eu-west-1}}\n  pools: [{name: a}, {name: gpu, instanceTypes: [g6.xlarge]}]")
	s, desired := &input.Cluster.Spec, compiletest.Finish(t, input, nil, problems)
	expect(t, s.ImageKey(s.Pools[1], desired.Kubernetes), "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/nvidia/recommended/image_id")
	expect(t, regexp.MustCompile(`values:\s+- (\w+)\s+\w`).FindStringSubmatch(addon(desired, "nvidia"))[1], "gpu")
}
