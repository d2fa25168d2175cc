package agent

import (
	"context"
	"errors"
	"log"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/cri"
	"slipway/internal/agent/network"
	"slipway/internal/kube"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
)

// tidyPolicyRules ends the enforcement of NetworkPolicies once it is turned off.
// While its pod is only being replaced, or the API cannot say, the rules stay.
func (a *Agent) tidyPolicyRules(ctx context.Context, client *kube.Client) error {
	if !hasHadPolicies() {
		return nil
	}
	if _, err := a.machine.Runtime.Sandbox(ctx, "app.kubernetes.io/name", protocol.PolicyDaemonSet); !errors.Is(err, cri.ErrNoSandbox) {
		return nil
	}
	// A node's right to look goes with the DaemonSet.
	err := client.Core.RESTClient().Get().AbsPath("/apis/apps/v1/namespaces", meta.NamespaceSystem, "daemonsets", protocol.PolicyDaemonSet).Do(ctx).Error()
	if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
		return nil
	}
	log.Print("removing the rules of NetworkPolicies")
	return removePolicyRules()
}

func hasHadPolicies() bool {
	_, err := os.Stat(paths.PolicyMark)
	return err == nil
}

func removePolicyRules() error {
	if !hasHadPolicies() {
		return nil
	}
	if err := network.RemovePolicyRules(); err != nil {
		return err
	}
	return os.Remove(paths.PolicyMark)
}
