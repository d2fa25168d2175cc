package aws

import (
	"context"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"slipway/internal/awsapi"
)

// call is one operation of AWS. A client that an interface could reach would
// keep all its operations in the program, so none is held but by these.
type call[In, Out any] func(context.Context, *In) (*Out, error)

// api lists every call that this package makes.
type api struct {
	callerIdentity call[sts.GetCallerIdentityInput, sts.GetCallerIdentityOutput]
	parameter      call[ssm.GetParameterInput, ssm.GetParameterOutput]

	stacks           call[cfn.DescribeStacksInput, cfn.DescribeStacksOutput]
	stackEvents      call[cfn.DescribeStackEventsInput, cfn.DescribeStackEventsOutput]
	stackTemplate    call[cfn.GetTemplateInput, cfn.GetTemplateOutput]
	createStack      call[cfn.CreateStackInput, cfn.CreateStackOutput]
	updateStack      call[cfn.UpdateStackInput, cfn.UpdateStackOutput]
	deleteStack      call[cfn.DeleteStackInput, cfn.DeleteStackOutput]
	continueRollback call[cfn.ContinueUpdateRollbackInput, cfn.ContinueUpdateRollbackOutput]

	zones               call[ec2.DescribeAvailabilityZonesInput, ec2.DescribeAvailabilityZonesOutput]
	vpcs                call[ec2.DescribeVpcsInput, ec2.DescribeVpcsOutput]
	subnets             call[ec2.DescribeSubnetsInput, ec2.DescribeSubnetsOutput]
	routeTables         call[ec2.DescribeRouteTablesInput, ec2.DescribeRouteTablesOutput]
	endpoints           call[ec2.DescribeVpcEndpointsInput, ec2.DescribeVpcEndpointsOutput]
	securityGroups      call[ec2.DescribeSecurityGroupsInput, ec2.DescribeSecurityGroupsOutput]
	revokeIngress       call[ec2.RevokeSecurityGroupIngressInput, ec2.RevokeSecurityGroupIngressOutput]
	deleteSecurityGroup call[ec2.DeleteSecurityGroupInput, ec2.DeleteSecurityGroupOutput]
	interfaces          call[ec2.DescribeNetworkInterfacesInput, ec2.DescribeNetworkInterfacesOutput]
	deleteInterface     call[ec2.DeleteNetworkInterfaceInput, ec2.DeleteNetworkInterfaceOutput]
	images              call[ec2.DescribeImagesInput, ec2.DescribeImagesOutput]
	offerings           call[ec2.DescribeInstanceTypeOfferingsInput, ec2.DescribeInstanceTypeOfferingsOutput]
	instances           call[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	startInstances      call[ec2.StartInstancesInput, ec2.StartInstancesOutput]
	stopInstances       call[ec2.StopInstancesInput, ec2.StopInstancesOutput]
	terminateInstances  call[ec2.TerminateInstancesInput, ec2.TerminateInstancesOutput]

	groups           call[autoscaling.DescribeAutoScalingGroupsInput, autoscaling.DescribeAutoScalingGroupsOutput]
	updateGroup      call[autoscaling.UpdateAutoScalingGroupInput, autoscaling.UpdateAutoScalingGroupOutput]
	suspend          call[autoscaling.SuspendProcessesInput, autoscaling.SuspendProcessesOutput]
	resume           call[autoscaling.ResumeProcessesInput, autoscaling.ResumeProcessesOutput]
	terminateInGroup call[autoscaling.TerminateInstanceInAutoScalingGroupInput, autoscaling.TerminateInstanceInAutoScalingGroupOutput]

	balancers         call[elb.DescribeLoadBalancersInput, elb.DescribeLoadBalancersOutput]
	targetGroups      call[elb.DescribeTargetGroupsInput, elb.DescribeTargetGroupsOutput]
	balancerTags      call[elb.DescribeTagsInput, elb.DescribeTagsOutput]
	deleteBalancer    call[elb.DeleteLoadBalancerInput, elb.DeleteLoadBalancerOutput]
	deleteTargetGroup call[elb.DeleteTargetGroupInput, elb.DeleteTargetGroupOutput]
	register          call[elb.RegisterTargetsInput, elb.RegisterTargetsOutput]
	deregister        call[elb.DeregisterTargetsInput, elb.DeregisterTargetsOutput]
	classicBalancers  call[classic.DescribeLoadBalancersInput, classic.DescribeLoadBalancersOutput]
	classicTags       call[classic.DescribeTagsInput, classic.DescribeTagsOutput]
	deleteClassic     call[classic.DeleteLoadBalancerInput, classic.DeleteLoadBalancerOutput]
}

func newAPI(region string) api {
	config := lazily(func(ctx context.Context) (*sdk.Config, error) {
		cfg, err := awsapi.Config(ctx, region)
		return &cfg, err
	})
	c, e, a := client(config, cfn.NewFromConfig), client(config, ec2.NewFromConfig), client(config, autoscaling.NewFromConfig)
	l, old := client(config, elb.NewFromConfig), client(config, classic.NewFromConfig)
	return api{
		callerIdentity: bind(client(config, sts.NewFromConfig), (*sts.Client).GetCallerIdentity),
		parameter:      bind(client(config, ssm.NewFromConfig), (*ssm.Client).GetParameter),

		stacks:           bind(c, (*cfn.Client).DescribeStacks),
		stackEvents:      bind(c, (*cfn.Client).DescribeStackEvents),
		stackTemplate:    bind(c, (*cfn.Client).GetTemplate),
		createStack:      bind(c, (*cfn.Client).CreateStack),
		updateStack:      bind(c, (*cfn.Client).UpdateStack),
		deleteStack:      bind(c, (*cfn.Client).DeleteStack),
		continueRollback: bind(c, (*cfn.Client).ContinueUpdateRollback),

		zones:               bind(e, (*ec2.Client).DescribeAvailabilityZones),
		vpcs:                bind(e, (*ec2.Client).DescribeVpcs),
		subnets:             bind(e, (*ec2.Client).DescribeSubnets),
		routeTables:         bind(e, (*ec2.Client).DescribeRouteTables),
		endpoints:           bind(e, (*ec2.Client).DescribeVpcEndpoints),
		securityGroups:      bind(e, (*ec2.Client).DescribeSecurityGroups),
		revokeIngress:       bind(e, (*ec2.Client).RevokeSecurityGroupIngress),
		deleteSecurityGroup: bind(e, (*ec2.Client).DeleteSecurityGroup),
		interfaces:          bind(e, (*ec2.Client).DescribeNetworkInterfaces),
		deleteInterface:     bind(e, (*ec2.Client).DeleteNetworkInterface),
		images:              bind(e, (*ec2.Client).DescribeImages),
		offerings:           bind(e, (*ec2.Client).DescribeInstanceTypeOfferings),
		instances:           bind(e, (*ec2.Client).DescribeInstances),
		startInstances:      bind(e, (*ec2.Client).StartInstances),
		stopInstances:       bind(e, (*ec2.Client).StopInstances),
		terminateInstances:  bind(e, (*ec2.Client).TerminateInstances),

		groups:           bind(a, (*autoscaling.Client).DescribeAutoScalingGroups),
		updateGroup:      bind(a, (*autoscaling.Client).UpdateAutoScalingGroup),
		suspend:          bind(a, (*autoscaling.Client).SuspendProcesses),
		resume:           bind(a, (*autoscaling.Client).ResumeProcesses),
		terminateInGroup: bind(a, (*autoscaling.Client).TerminateInstanceInAutoScalingGroup),

		balancers:         bind(l, (*elb.Client).DescribeLoadBalancers),
		targetGroups:      bind(l, (*elb.Client).DescribeTargetGroups),
		balancerTags:      bind(l, (*elb.Client).DescribeTags),
		deleteBalancer:    bind(l, (*elb.Client).DeleteLoadBalancer),
		deleteTargetGroup: bind(l, (*elb.Client).DeleteTargetGroup),
		register:          bind(l, (*elb.Client).RegisterTargets),
		deregister:        bind(l, (*elb.Client).DeregisterTargets),
		classicBalancers:  bind(old, (*classic.Client).DescribeLoadBalancers),
		classicTags:       bind(old, (*classic.Client).DescribeTags),
		deleteClassic:     bind(old, (*classic.Client).DeleteLoadBalancer),
	}
}

type lazy[T any] func(context.Context) (*T, error)

// lazily makes a value at its first use, and tries again after a failure.
func lazily[T any](build lazy[T]) lazy[T] {
	var mu sync.Mutex
	var made *T
	return func(ctx context.Context) (*T, error) {
		mu.Lock()
		defer mu.Unlock()
		if made == nil {
			value, err := build(ctx)
			if err != nil {
				return nil, err
			}
			made = value
		}
		return made, nil
	}
}

func client[Client, Options any](config lazy[sdk.Config], build func(sdk.Config, ...func(*Options)) *Client) lazy[Client] {
	return lazily(func(ctx context.Context) (*Client, error) {
		cfg, err := config(ctx)
		if err != nil {
			return nil, err
		}
		return build(*cfg), nil
	})
}

func bind[Client, In, Out, Options any](get lazy[Client], operation func(*Client, context.Context, *In, ...func(*Options)) (*Out, error)) call[In, Out] {
	return func(ctx context.Context, input *In) (*Out, error) {
		c, err := get(ctx)
		if err != nil {
			return nil, err
		}
		output, err := operation(c, ctx, input)
		return output, awsapi.Explain(err)
	}
}

// all gathers the pages of a call. token is the input's; read returns a page's items and its token.
func all[In, Out, Item any](ctx context.Context, get call[In, Out], input *In, token **string, read func(*Out) ([]Item, *string)) ([]Item, error) {
	var items []Item
	for {
		page, err := get(ctx, input)
		if err != nil {
			return nil, err
		}
		more, next := read(page)
		if items, *token = append(items, more...), next; sdk.ToString(next) == "" {
			return items, nil
		}
	}
}
