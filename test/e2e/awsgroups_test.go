//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"slipway/test/awsbed"
)

// awaitSuccessorOf waits until the pool's one node is another, and the cloud controller has removed the old Node.
func (c cloudCluster) awaitSuccessorOf(t *testing.T, old awsbed.Instance) {
	t.Helper()
	eventually(t, 5*time.Minute, func() error {
		nodes, instances := c.kubectl(t, "get", "nodes", "-l", "slipway/pool=workers", "-o", "jsonpath={..metadata.name}"), c.bed.Instances("workers")
		if len(instances) != 1 || instances[0].ID == old.ID || nodes != instances[0].ID {
			return fmt.Errorf("in place of %s there are %d instances, and the Nodes %s", old.ID, len(instances), nodes)
		}
		return nil
	})
	c.awaitReady(t, 2)
	c.kubectl(t, "rollout", "status", "deployment/web", "--timeout=2m")
}

func (c cloudCluster) webPodsOn(t *testing.T, instance awsbed.Instance) string {
	t.Helper()
	return c.kubectl(t, "get", "pods", "-l", "app=web", "--field-selector=spec.nodeName="+instance.ID, "-o", "name")
}

func spotNoticeDrains(t *testing.T, c cloudCluster) {
	worker := c.bed.Instances("workers")[0]
	pod := c.webPodsOn(t, worker)
	contains(t, pod, "pod/web-")
	c.bed.GiveSpotNotice(worker.ID)
	c.kubectl(t, "wait", pod, "--for=delete", "--timeout=1m")
	equal(t, "is cordoned", c.kubectl(t, "get", "node", worker.ID, "-o", "jsonpath={.spec.unschedulable}"), "true")
	check(t, c.bed.Terminate(worker.ID))
	c.awaitSuccessorOf(t, worker)
}

func groupWaitsForDrain(t *testing.T, c cloudCluster) {
	worker := c.bed.Instances("workers")[0]
	contains(t, c.webPodsOn(t, worker), "pod/web-")
	must(autoscaling.NewFromConfig(c.bed.RootConfig()).TerminateInstanceInAutoScalingGroup(t.Context(),
		&autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &worker.ID, ShouldDecrementDesiredCapacity: new(false)}))
	eventually(t, 50*time.Second, func() error {
		if !slices.ContainsFunc(c.bed.Calls(), func(call awsbed.Call) bool {
			return call.Instance == worker.ID && call.Action == "autoscaling:CompleteLifecycleAction"
		}) {
			return errors.New("the node has not let its group go on")
		}
		return nil
	})
	equal(t, "its pods", c.webPodsOn(t, worker), "")
	c.awaitSuccessorOf(t, worker)
}

func surgeKeepsSize(t *testing.T, c cloudCluster) {
	old := c.bed.Instances("workers")[0]
	daemon(t, c.path("nodes.log"), c.env, kubectlBin, "get", "nodes", "-l", "slipway/pool=workers", "--watch", "--no-headers")
	c.edit(t, "spot: true,", "spot: true, diskGiB: 80,")
	c.apply(t)
	c.awaitSuccessorOf(t, old)
	isServing := map[string]bool{}
	for line := range strings.Lines(c.read("nodes.log")) {
		words := strings.Fields(line)
		isServing[words[0]] = words[1] == "Ready"
		equal(t, "a node serves after "+line, slices.Contains(slices.Collect(maps.Values(isServing)), true), true)
	}
	equal(t, "nodes seen", len(isServing), 2)
	group, _ := c.bed.Group("workers")
	equal(t, "the group", fmt.Sprint(group.Min, group.Desired, group.Max), "1 1 1")
	c.planIsEmpty(t)
}
