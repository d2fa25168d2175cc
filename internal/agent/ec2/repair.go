package ec2

import (
	"context"
	"log"
	"path"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/repair"
	"slipway/internal/aws/awsapi"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// repairNodes has groups replace those of the selected nodes that stay NotReady.
func (i *Instance) repairNodes(ctx context.Context, identity protocol.Identity, client *kube.Client, selector string) {
	const interval = 15 * time.Second
	var watch repair.Watch
	for pause := interval; retry.Sleep(ctx, pause); {
		nodes, err := client.Core.Nodes().List(ctx, meta.ListOptions{LabelSelector: selector, ResourceVersion: "0"})
		if apierrors.IsForbidden(err) { // On EKS, nodes have that right only while some pool repairs.
			pause = 20 * interval
		}
		if err != nil {
			watch = repair.Watch{} // What cannot be seen does not count.
			continue
		}
		pause = interval
		if identity.Hosted { // Every node of the pool does this.
			pause *= time.Duration(max(len(nodes.Items)/2, 1))
		}
		for _, suspect := range watch.Suspects(nodes.Items, time.Now()) {
			if err := i.giveUpIfDue(ctx, suspect.Node, suspect.NotReadyFor); err != nil {
				log.Printf("replacing %s: %v", suspect.Node.Name, awsapi.Explain(err))
			}
		}
	}
}

func (i *Instance) giveUpIfDue(ctx context.Context, node core.Node, notReadyFor time.Duration) error {
	bootStore, cfg, err := i.connect(ctx)
	if err != nil {
		return err
	}
	boot, err := bootStore.Boot(ctx, node.Labels[protocol.PoolLabel])
	if err != nil || boot.RepairAfter == 0 || notReadyFor < boot.RepairAfter {
		return err
	}
	log.Printf("%s has been NotReady for %s; its group is to replace it", node.Name, notReadyFor.Round(time.Second))
	verdict := &autoscaling.SetInstanceHealthInput{InstanceId: new(path.Base(node.Spec.ProviderID)), HealthStatus: new("Unhealthy")}
	_, err = autoscaling.NewFromConfig(cfg).SetInstanceHealth(ctx, verdict)
	return err
}
