package health

import (
	"context"
	"fmt"
	"slices"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/engine"
	"slipway/internal/agent/workload"
	"slipway/internal/kube"
	"slipway/internal/kube/smoke"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// How long each kind of check may take to pass after a change, and before one, when nothing is starting.
const (
	networkTimeout, networkQuick       = 20 * time.Second, 5 * time.Second
	podTimeout, podQuick               = 45 * time.Second, 15 * time.Second
	deploymentTimeout, deploymentQuick = time.Minute, 20 * time.Second
	// After a boot or a restart of the API server, its clients may back off for up to a minute.
	recoveryTimeout = 2 * time.Minute
)

// Workloads returns what tries pods on the node.
func (n Node) Workloads() (workload.Node, error) {
	client, err := kube.ForNode()
	return workload.Node{Name: n.Machine.Identity.Name, Runtime: n.Machine.Runtime, Client: client}, err
}

// Census is for Judge.
func (n Node) Census(ctx context.Context, r *revision.Revision) ([]engine.Pod, error) {
	node, err := n.Workloads()
	if err != nil {
		return nil, err
	}
	return node.Census(ctx, r.Network.Managed)
}

func workloadProbe(name, needs string, timeout, quick time.Duration, try func(context.Context) error) Probe {
	return Probe{Name: name, Needs: needs, Timeout: timeout, QuickTimeout: quick, Try: func(ctx context.Context, _ time.Time) (string, error) {
		err := try(ctx)
		if err == nil || smoke.IsUntried(err) {
			return "", err
		}
		return "", wrap("check "+name+" failed", err)
	}}
}

// workloadProbes judges the pods that ran before it starts a new one, which could
// hide a fault: the network plugin turns forwarding on again.
func (n Node) workloadProbes(r *revision.Revision, trial engine.Trial) []Probe {
	node, err := n.Workloads()
	if err != nil {
		return nil // The registration probe fails with this.
	}
	var probes []Probe
	if len(trial.Pods) > 0 {
		probes = append(probes,
			workloadProbe(protocol.CheckRunningPods, registered, componentTimeout, networkQuick, func(ctx context.Context) error {
				return node.StillRun(ctx, trial.Pods, trial.Late)
			}),
			workloadProbe(protocol.CheckRunningPods, registered, networkTimeout, networkQuick, func(ctx context.Context) error {
				return node.StillReach(ctx, trial.Pods)
			}))
	}
	probes = append(probes, workloadProbe(protocol.CheckPressure, registered, networkQuick, time.Second, node.Pressure))
	if trial.Late {
		return probes
	}
	pod := &workload.NewPod{Node: node, Images: r.Images}
	start := workloadProbe(protocol.CheckNewPod, registered, podTimeout, podQuick, pod.Start)
	start.Close = pod.Close
	// It calls the DNS pods of other nodes, and a new cluster has none before DNS answers.
	podNetwork := workloadProbe(protocol.CheckPodNetwork, start.Name, networkTimeout, networkQuick, pod.IsConnected)
	podNetwork.After = protocol.CheckDNS
	probes = append(probes, start,
		workloadProbe(protocol.CheckDNS, start.Name, networkTimeout, networkQuick, pod.Resolves),
		workloadProbe(protocol.CheckService, start.Name, networkTimeout, networkQuick, pod.ReachesService),
		podNetwork,
		workloadProbe(protocol.CheckLogs, start.Name, networkTimeout, networkQuick, pod.HasLogs),
		workloadProbe(protocol.CheckExec, start.Name, networkTimeout, networkQuick, pod.TakesExec))
	apiIsNew := slices.Contains(trial.Disturbed, versions.APIServer)
	if r.IsControlPlane() {
		probes = controlPlaneProbes(r, node, probes, apiIsNew)
	}
	if trial.Patient || apiIsNew {
		for i := range probes {
			probes[i].Timeout = recoveryTimeout
		}
	}
	return probes
}

// controlPlaneProbes puts those of the control plane around a node's. They ask this
// node's own API server, since another member would hide its faults.
func controlPlaneProbes(r *revision.Revision, node workload.Node, probes []Probe, apiIsNew bool) []Probe {
	admin, err := kube.ForOwnAPIServer()
	if err != nil {
		return append(probes, workloadProbe(protocol.CheckDeployment, registered, time.Second, time.Second, func(context.Context) error { return err }))
	}
	deployment := &smoke.Deployment{Client: admin, Owner: node.Name, Node: node.Name, Answer: node.Answer}
	deploy := workloadProbe(protocol.CheckDeployment, registered, deploymentTimeout, deploymentQuick, func(ctx context.Context) (err error) {
		if deployment.Image, err = node.Runtime.PauseImage(ctx, r.Images); err != nil {
			return err
		}
		return deployment.Try(ctx)
	})
	deploy.Close = deployment.Close
	// First, so that nothing is written with a key that a revert would take away.
	secrets := workloadProbe(protocol.CheckSecrets, registered, deploymentTimeout, deploymentQuick, func(ctx context.Context) error {
		return smoke.Secrets(ctx, admin)
	})
	kubelets := workloadProbe(protocol.CheckKubelets, registered, networkTimeout, networkQuick, func(ctx context.Context) error {
		return reachesOtherKubelets(ctx, admin, node.Name)
	})
	first := []Probe{secrets}
	if apiIsNew {
		first = append(first, workloadProbe(protocol.CheckDeployment, registered, deploymentTimeout, deploymentQuick, deployment.TryWriting))
	}
	return slices.Concat(first, probes, []Probe{deploy, kubelets})
}

// reachesOtherKubelets demands that the API server reaches one of a few workers. It may reach its own node in ways that fail for others.
func reachesOtherKubelets(ctx context.Context, admin *kube.Client, self string) error {
	const sample = 10
	nodes, err := admin.Core.Nodes().List(ctx, meta.ListOptions{Limit: sample, FieldSelector: "metadata.name!=" + self})
	if err != nil {
		return err
	}
	ready := slices.DeleteFunc(nodes.Items, func(node core.Node) bool { return !kubeobj.IsReady(&node) })
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	outcomes := make(chan error, len(ready))
	for _, node := range ready {
		go func() {
			outcomes <- admin.Core.RESTClient().Get().Resource("nodes").Name(node.Name).SubResource("proxy").Suffix("healthz").MaxRetries(0).Do(ctx).Error()
		}()
	}
	for range ready {
		if err = <-outcomes; err == nil {
			return nil
		}
	}
	if err != nil {
		return fmt.Errorf("the API server reaches the kubelet of no other node: %w", err)
	}
	return nil
}
