package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/cri"
	"slipway/internal/agent/network"
	"slipway/internal/kube"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/atomicfile"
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
	if mayEnforcePolicies(ctx, client) {
		return nil
	}
	log.Print("removing the rules of NetworkPolicies")
	return removePolicyRules()
}

// mayEnforcePolicies is true too if the API cannot say.
func mayEnforcePolicies(ctx context.Context, client *kube.Client) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	err := client.Core.RESTClient().Get().AbsPath("/apis/apps/v1/namespaces", meta.NamespaceSystem, "daemonsets", protocol.PolicyDaemonSet).Do(ctx).Error()
	return !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) // A node's right to look goes with the DaemonSet.
}

// awaitFirewall returns a check that fails until a new or rebooted node enforces NetworkPolicies, if the cluster does.
// Pods that started before that would be open, and keep their connections.
func awaitFirewall(ctx context.Context, client *kube.Client) func() error {
	var runsSince time.Time
	return func() error {
		if network.ClosesNewPods() || !mayEnforcePolicies(ctx, client) {
			return nil
		}
		// kube-router makes no such set if its args turn netpol-default-deny off.
		if conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", protocol.PolicyHealthPort)); err == nil {
			conn.Close()
			runsSince = cmp.Or(runsSince, time.Now())
			if time.Since(runsSince) > 5*time.Second {
				return nil
			}
		}
		return errors.New("no pod starts until the pod of kube-system/" + protocol.PolicyDaemonSet + " enforces NetworkPolicies here")
	}
}

// holdPodsAtBoot takes the pod network away until awaitFirewall passes, as the rules went with the last boot.
func holdPodsAtBoot() error {
	if !hasHadPolicies() {
		return nil
	}
	return atomicfile.Remove(network.CNIConfig)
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
