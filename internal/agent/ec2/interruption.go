package ec2

import (
	"context"
	"log"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"slipway/internal/aws/awsapi"
	"slipway/internal/aws/awsname"
	"slipway/internal/kube"
	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// drainWhenTaken moves the pods away when Spot, or the node's group, is about to take the instance.
func (i *Instance) drainWhenTaken(ctx context.Context, identity protocol.Identity, client *kube.Client) {
	for isDrained := false; retry.Sleep(ctx, 5*time.Second); {
		state, _ := metadata(ctx, "autoscaling/target-lifecycle-state") // Karpenter's instances have none.
		_, noNotice := metadata(ctx, "spot/instance-action")
		if noNotice != nil && state != "Terminated" {
			continue
		}
		if !isDrained {
			log.Print("AWS is about to take this instance away; draining it")
			if err := drainSelf(ctx, client, identity.Name); err != nil {
				log.Printf("draining: %v", err)
			}
			isDrained = true
		}
		if state != "Terminated" {
			continue
		}
		err := i.release(ctx, identity.Cluster)
		if err == nil || awsapi.IsDenied(err) { // The role of a pool with no hook lacks the right.
			return
		}
		log.Printf("telling the group that the node is drained: %v", awsapi.Explain(err))
	}
}

// drainSelf gives up if the API stays away. Else it goes on until it is done, or AWS ends it with the instance.
func drainSelf(ctx context.Context, client *kube.Client, name string) error {
	if err := retry.For(ctx, time.Minute, time.Second, func(ctx context.Context) error {
		_, err := client.Node(ctx, name)
		return kube.IgnoreNotFound(err)
	}); err != nil {
		return err
	}
	return client.Drain(ctx, name, 2*time.Hour, kube.Waiver{}, func(string) {})
}

// release lets the group go on with ending the instance.
func (i *Instance) release(ctx context.Context, cluster string) error {
	_, cfg, err := i.connect(ctx)
	if err != nil {
		return err
	}
	id, err := metadata(ctx, "instance-id")
	if err != nil {
		return err
	}
	_, err = autoscaling.NewFromConfig(cfg).CompleteLifecycleAction(ctx, &autoscaling.CompleteLifecycleActionInput{
		InstanceId:            &id,
		AutoScalingGroupName:  new(awsname.Group(cluster, i.config.Pool)),
		LifecycleHookName:     new(awsname.DrainHook),
		LifecycleActionResult: new("CONTINUE"),
	})
	return err
}
