// Package netpolicy keeps pods from starting before NetworkPolicies are enforced, and removes the rules afterwards.
package netpolicy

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
	"slipway/internal/agent/records"
	"slipway/internal/kube"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/atomicfile"
)

// Tidy ends the enforcement of NetworkPolicies once it is turned off.
// While its pod is only being replaced, or the API cannot say, the rules stay.
func Tidy(ctx context.Context, root records.Root, runtime *cri.Client, client *kube.Client) error {
	if !root.Has(paths.PolicyMark) {
		return nil
	}
	if _, err := runtime.Sandbox(ctx, "app.kubernetes.io/name", protocol.PolicyDaemonSet); !errors.Is(err, cri.ErrNoSandbox) {
		return nil
	}
	if mayEnforcePolicies(ctx, client) {
		return nil
	}
	log.Print("removing the rules of NetworkPolicies")
	return RemoveRules(root)
}

// mayEnforcePolicies is also true if the API cannot say.
func mayEnforcePolicies(ctx context.Context, client *kube.Client) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request := client.Core.RESTClient().Get().AbsPath("/apis/apps/v1/namespaces", meta.NamespaceSystem, "daemonsets", protocol.PolicyDaemonSet)
	err := request.Do(ctx).Error()
	return !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) // A node's right to look goes with the DaemonSet.
}

// AwaitFirewall returns a check that fails until a new or rebooted node enforces NetworkPolicies, if the cluster does.
// Pods that started before that would be open, and keep their connections.
func AwaitFirewall(ctx context.Context, client *kube.Client) func() error {
	var runsSince time.Time
	return func() error {
		if network.ClosesNewPods() || !mayEnforcePolicies(ctx, client) {
			return nil
		}
		// kube-router makes no such set if its args turn netpol-default-deny off.
		address := fmt.Sprint("127.0.0.1:", protocol.PolicyHealthPort)
		if conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", address); err == nil {
			conn.Close()
			runsSince = cmp.Or(runsSince, time.Now())
			if time.Since(runsSince) > 5*time.Second {
				return nil
			}
		}
		return errors.New("no pod starts until the pod of kube-system/" + protocol.PolicyDaemonSet + " enforces NetworkPolicies here")
	}
}

// HoldPodsAtBoot takes the pod network away until AwaitFirewall passes, as the rules went with the last boot.
func HoldPodsAtBoot(root records.Root) error {
	if !root.Has(paths.PolicyMark) {
		return nil
	}
	return atomicfile.Remove(root.Path(paths.CNIConfig))
}

// RemoveRules does nothing on a node that has never enforced policies.
func RemoveRules(root records.Root) error {
	if !root.Has(paths.PolicyMark) {
		return nil
	}
	if err := network.RemovePolicyRules(); err != nil {
		return err
	}
	return os.Remove(root.Path(paths.PolicyMark))
}
