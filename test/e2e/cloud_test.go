//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"slipway/test/awsbed"
)

const (
	stateBucket     = "acme-slipway"
	privateRegistry = awsbed.ECR + "/mirror"
	autoscalerImage = "/autoscaling/cluster-autoscaler:v1.34.5"
	cloudController = "registry.k8s.io/provider-aws/cloud-controller-manager:v1.34.3"
)

// cloudCluster is an isolated cluster in an account of its own.
type cloudCluster struct {
	*cluster
	bed *awsbed.Bed
	// bundle has the test images.
	bundle string
}

func newCloudCluster(t *testing.T, provider, name string, options awsbed.Options, more ...testImage) cloudCluster {
	t.Helper()
	bed := awsbed.Start(t, options)
	c := cloudCluster{newCluster(t, name, 0), bed, bundleWith(t, bed, append(slices.Clone(standIns), more...))}
	c.state = "s3://" + stateBucket
	c.env = append(append(c.env, bed.Env()...), "SLIPWAY_BUNDLE="+c.bundle, "PATH="+filepath.Dir(slipwayBin)+":"+os.Getenv("PATH"))
	c.write(t, "slipway.yaml", fmt.Sprintf(`apiVersion: slipway/v1
kind: Cluster
metadata: {name: %s}
spec:
  state: %s
  provider: {%s: {region: %s, network: {topology: isolated, cidr: %s}}}
  registry: {url: %s}
  kubernetes: {version: "1.34"}
  node: {%s}
`, name, c.state, provider, awsbed.Region, bed.VPC(), privateRegistry, ignoreTheDisk))
	return c
}

// monitoring gives every worker a unit, a hook that reads a secret, and two cloud-configs.
const monitoring = `
---
apiVersion: slipway/v1
kind: Snippet
metadata: {name: monitoring}
spec:
  units: [{name: monitor.service, content: "[Service]\nExecStart=/bin/sleep 8008d\n[Install]\nWantedBy=multi-user.target\n"}]
  files: [{path: /etc/monitor/token, from: {awsSecret: {name: prod/monitor, key: token}}}]
  hooks: [{name: register, stage: beforeJoin, script: cp /etc/monitor/token /var/registered}]
  userData:
    - {name: one.cfg, content: "#cloud-config\nwrite_files: [{path: /var/one, content: one}]\nruncmd: [touch /var/one.ran]\n"}
    - {name: two.cfg, content: "#cloud-config\nwrite_files: [{path: /var/two, content: two}]\nruncmd: [touch /var/two.ran]\n"}
`

func (c cloudCluster) writeMonitoring(t *testing.T) {
	t.Helper()
	c.write(t, "slipway.yaml", c.read("slipway.yaml")+strings.TrimPrefix(monitoring, "\n"))
	must(secretsmanager.NewFromConfig(c.bed.RootConfig()).CreateSecret(t.Context(),
		&secretsmanager.CreateSecretInput{Name: new("prod/monitor"), SecretString: new(`{"token":"` + marker + `"}`)}))
}

func (c cloudCluster) rotateSecret(t *testing.T) {
	t.Helper()
	must(secretsmanager.NewFromConfig(c.bed.RootConfig()).PutSecretValue(t.Context(),
		&secretsmanager.PutSecretValueInput{SecretId: new("prod/monitor"), SecretString: new(`{"token":"` + marker + `-two"}`)}))
}

func (c cloudCluster) inside(t *testing.T, instance awsbed.Instance, script string) string {
	t.Helper()
	output, err := c.bed.Exec(instance.ID, script)
	check(t, err)
	return output
}

// isMonitored demands all that the snippet gives.
func (c cloudCluster) isMonitored(t *testing.T, instance awsbed.Instance) {
	t.Helper()
	equal(t, "what the snippet left", c.inside(t, instance, "systemctl is-active monitor; cat /var/registered /var/one /var/two /var/one.ran /var/two.ran"), "active\n"+marker+"onetwo")
	lacks(t, string(instance.UserData), spellings(marker)...)
	equal(t, "metadata tokens", instance.HTTPTokens, "required")
}

// changesInPlace edits the unit, and then breaks it. verdict is what the revert says of the cluster.
func (c cloudCluster) changesInPlace(t *testing.T, worker awsbed.Instance, verdict string) {
	t.Helper()
	c.edit(t, "8008d", "8009d")
	plan := c.apply(t)
	contains(t, plan, "restart monitor.service", "none is replaced")
	lacks(t, plan, "stack ")
	c.inside(t, worker, "pgrep -f '^/bin/sleep 8009d'")
	undo := c.edit(t, "/bin/sleep 8009d", "/bin/false")
	c.tryApply().fails(t, "reverted after", "monitor.service failed", verdict)
	c.inside(t, worker, "pgrep -f '^/bin/sleep 8009d'")
	undo()
	c.planIsEmpty(t)
}

func (c cloudCluster) autoscalerIs(t *testing.T, image string) {
	t.Helper()
	equal(t, "the autoscaler's image", c.kubectl(t, "-n", "kube-system", "get", "deployment", "cluster-autoscaler", "--ignore-not-found", "-o", "jsonpath={..image}"), image)
}

// autoscalerComesAndGoes takes a cluster that was created with the autoscaler up to the pool
// that brings it back. The pool takes the place of a comment, "# pool".
func (c cloudCluster) autoscalerComesAndGoes(t *testing.T, registry, pool string) {
	t.Helper()
	c.autoscalerIs(t, registry+autoscalerImage)
	c.slipway(t, "stop", "--yes")
	for _, instance := range c.bed.Instances("") {
		equal(t, "the state of "+instance.ID, instance.State, "stopped")
	}
	c.try(slipwayBin, "plan").fails(t, "is stopped")
	with := c.edit(t, "enabled: true, ", "")
	c.slipway(t, "start", "--yes")
	c.autoscalerIs(t, "")
	with()
	c.apply(t)
	c.autoscalerIs(t, registry+autoscalerImage)
	c.edit(t, "enabled: true, ", "")
	c.apply(t)
	c.autoscalerIs(t, "")
	c.edit(t, "# pool", pool)
	c.apply(t)
	c.autoscalerIs(t, registry+autoscalerImage)
	c.planIsEmpty(t)
}

// stopsAndGoes ends that sequence, and checks the policies against all calls made.
func (c cloudCluster) stopsAndGoes(t *testing.T) (stopped, deleted string) {
	t.Helper()
	stop := c.try(slipwayBin, "stop", "--yes")
	stop.ok(t)
	deletion := c.try(slipwayBin, "delete", "--yes")
	deletion.ok(t)
	equal(t, "what is left", fmt.Sprint(slices.DeleteFunc(c.bed.Left(), func(thing string) bool { return strings.HasPrefix(thing, "snapshot ") })), "[]")
	c.try(slipwayBin, "status").fails(t, "no such cluster")
	ungranted := c.bed.NotGrantedBy(operatorPolicies...)
	equal(t, "what the operator's policy lacks", fmt.Sprint(ungranted), "[]")
	return stop.stderr, deletion.stderr
}

func (c cloudCluster) nodesWereDeniedNothing(t *testing.T) {
	t.Helper()
	equal(t, "calls by nodes", slices.ContainsFunc(c.bed.Calls(), func(call awsbed.Call) bool { return call.Instance != "" }), true)
	equal(t, "denied calls of nodes", fmt.Sprint(slices.DeleteFunc(c.bed.Denials(), func(call awsbed.Call) bool { return call.Instance == "" })), "[]")
}
