//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"sigs.k8s.io/yaml"

	"slipway/internal/config/spec"
	"slipway/test/awsbed"
)

var poolSize = regexp.MustCompile(`(count|min): [2-9]`)

// Each example is changed only to fit the bed: its version, its addresses and ids, and one node a pool.
func TestAWSExamplesAreApplied(t *testing.T) {
	applied := 0
	for _, file := range must(filepath.Glob(filepath.Join(root, "examples", "*.yaml"))) {
		text := string(must(os.ReadFile(file)))
		if !strings.Contains(text, "state: s3://") {
			continue
		}
		applied++
		t.Run(filepath.Base(file), func(t *testing.T) {
			c := newCloudCluster(t, "aws", "example", awsbed.Options{Network: 6}, realControllers...)
			c.writeMonitoring(t)
			c.write(t, "slipway.yaml", c.fitted(t, poolSize.ReplaceAllString(text, "$1: 1")))
			if strings.Contains(text, "registry:") {
				c.slipway(t, "images", "mirror")
				c.apply(t)
			} else {
				c.apply(t, "--skip-check", "addons") // The bed has no route to upstream's registries.
			}
			c.planIsEmpty(t)
			c.nodesWereDeniedNothing(t)
			c.slipway(t, "delete", "--yes")
			equal(t, "what the operator's policy lacks", fmt.Sprint(c.bed.NotGrantedBy(operatorPolicies...)), "[]")
		})
	}
	equal(t, "examples", applied, 4)
}

func (c cloudCluster) fitted(t *testing.T, example string) string {
	t.Helper()
	var document map[string]any
	check(t, yaml.Unmarshal([]byte(example), &document))
	var node map[string]any
	check(t, yaml.Unmarshal([]byte(ignoreTheDisk), &node))
	provider, network := "aws", map[string]any{"cidr": c.bed.VPC()}
	if strings.Contains(example, "{eks:") {
		provider = "eks"
	}
	if strings.Contains(example, "vpcID") {
		made := c.makeVPC(t)
		network = map[string]any{"vpcID": made["VPC"], "subnetIDs": []string{made["PrivateSubnetA"], made["PrivateSubnetB"]}}
		document["spec"].(map[string]any)["pools"].([]any)[0].(map[string]any)["securityGroupIDs"] = []string{made["BalancerSecurityGroup"]}
	}
	c.name = document["metadata"].(map[string]any)["name"].(string)
	return string(must(yaml.Marshal(spec.MergeFields(document, map[string]any{"spec": map[string]any{"node": node,
		"kubernetes": map[string]any{"version": "1.34"}, "provider": map[string]any{provider: map[string]any{"network": network}}}}))))
}

// makeVPC deploys the network of another cluster, and returns its outputs.
func (c cloudCluster) makeVPC(t *testing.T) map[string]string {
	t.Helper()
	c.edit(t, "isolated", "nat")
	c.slipway(t, "render", "--out", "other")
	api, name := cloudformation.NewFromConfig(c.bed.RootConfig()), new("other")
	must(api.CreateStack(t.Context(), &cloudformation.CreateStackInput{StackName: name, TemplateBody: new(c.read("other/cloudformation/slipway-example-network.yaml"))}))
	outputs := map[string]string{}
	eventually(t, time.Minute, func() error {
		stack := must(api.DescribeStacks(t.Context(), &cloudformation.DescribeStacksInput{StackName: name})).Stacks[0]
		for _, output := range stack.Outputs {
			outputs[*output.OutputKey] = *output.OutputValue
		}
		if stack.StackStatus != types.StackStatusCreateComplete {
			return fmt.Errorf("the network is %s", stack.StackStatus)
		}
		return nil
	})
	return outputs
}
