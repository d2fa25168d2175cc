//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"slipway/internal/node/revision"
	"slipway/test/awsbed"
)

// realAutoscaler is optional, as no package has the program.
func realAutoscaler() string { return os.Getenv("CLUSTER_AUTOSCALER_BIN") }

// scalesForAPendingPod runs it with the Deployment's flags, its account, and the control plane's role.
func scalesForAPendingPod(t *testing.T, c cloudCluster, binary string) {
	args := strings.Fields(c.kubectl(t, "-n", "kube-system", "get", "deployment", "cluster-autoscaler", "-o", "jsonpath={..args[*]}"))
	c.write(t, "autoscaler.kubeconfig", c.read("kubeconfig"))
	own := "--kubeconfig=" + c.path("autoscaler.kubeconfig")
	c.kubectl(t, own, "config", "set-credentials", "account", "--token="+c.kubectl(t, "-n", "kube-system", "create", "token", "cluster-autoscaler"))
	c.kubectl(t, own, "config", "set-context", "--current", "--user=account")
	var overrides strings.Builder // It ignores AWS_ENDPOINT_URL.
	for _, service := range []string{"autoscaling", "ec2", "eks"} {
		fmt.Fprintf(&overrides, "[ServiceOverride %q]\nService=%[1]s\nRegion=%s\nURL=%s\nSigningRegion=%[2]s\n", service, awsbed.Region, c.bed.Endpoint())
	}
	c.write(t, "autoscaler.conf", overrides.String())
	plane := c.bed.Instances(revision.ControlPlanePool)[0]
	daemon(t, c.path("autoscaler.log"), c.bed.EnvOf(c.bed.RoleCredentials(plane.Role, plane.ID)), binary,
		append(args, own, "--cloud-config="+c.path("autoscaler.conf"), "--address=127.0.0.1:0")...)
	t.Cleanup(func() {
		if log := c.read("autoscaler.log"); t.Failed() {
			t.Log(log[max(0, len(log)-5000):])
		}
	})
	c.kubectl(t, "run", "pending", "--image="+privateRegistry+"/library/busybox:stable", "--restart=Never",
		"--overrides", `{"spec":{"nodeSelector":{"slipway/pool":"batch"}}}`, "--", "true")
	c.await(t, 3*time.Minute, kubectlBin, "wait", "pod/pending", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=10s")
	lacks(t, c.read("autoscaler.log"), "is forbidden")
}
