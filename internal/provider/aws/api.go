package aws

import (
	"context"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	classic "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"slipway/internal/aws/awsapi"
)

// call is one operation of AWS. A client that an interface or a type parameter
// could reach would keep all its operations in the program, so none is held but by these.
type call[In, Out any] func(context.Context, *In) (*Out, error)

// api lists every call that this package makes.
type api struct {
	callerIdentity  call[sts.GetCallerIdentityInput, sts.GetCallerIdentityOutput]
	parameter       call[ssm.GetParameterInput, ssm.GetParameterOutput]
	instanceProfile call[iam.GetInstanceProfileInput, iam.GetInstanceProfileOutput]
	addonVersions   call[eks.DescribeAddonVersionsInput, eks.DescribeAddonVersionsOutput]
	quota           call[servicequotas.GetServiceQuotaInput, servicequotas.GetServiceQuotaOutput]

	stacks           call[cfn.DescribeStacksInput, cfn.DescribeStacksOutput]
	stackEvents      call[cfn.DescribeStackEventsInput, cfn.DescribeStackEventsOutput]
	stackTemplate    call[cfn.GetTemplateInput, cfn.GetTemplateOutput]
	createStack      call[cfn.CreateStackInput, cfn.CreateStackOutput]
	updateStack      call[cfn.UpdateStackInput, cfn.UpdateStackOutput]
	deleteStack      call[cfn.DeleteStackInput, cfn.DeleteStackOutput]
	continueRollback call[cfn.ContinueUpdateRollbackInput, cfn.ContinueUpdateRollbackOutput]
	createChangeSet  call[cfn.CreateChangeSetInput, cfn.CreateChangeSetOutput]
	changeSet        call[cfn.DescribeChangeSetInput, cfn.DescribeChangeSetOutput]
	deleteChangeSet  call[cfn.DeleteChangeSetInput, cfn.DeleteChangeSetOutput]

	connectEndpoints    call[ec2.DescribeInstanceConnectEndpointsInput, ec2.DescribeInstanceConnectEndpointsOutput]
	addresses           call[ec2.DescribeAddressesInput, ec2.DescribeAddressesOutput]
	instanceTypes       call[ec2.DescribeInstanceTypesInput, ec2.DescribeInstanceTypesOutput]
	defaultKey          call[ec2.GetEbsDefaultKmsKeyIdInput, ec2.GetEbsDefaultKmsKeyIdOutput]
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
	completeAction   call[autoscaling.CompleteLifecycleActionInput, autoscaling.CompleteLifecycleActionOutput]
	deleteHook       call[autoscaling.DeleteLifecycleHookInput, autoscaling.DeleteLifecycleHookOutput]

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

func newAPI(cfg sdk.Config) api {
	c, e, a := cfn.NewFromConfig(cfg), ec2.NewFromConfig(cfg), autoscaling.NewFromConfig(cfg)
	l, old := elb.NewFromConfig(cfg), classic.NewFromConfig(cfg)
	return api{
		callerIdentity:  bind(sts.NewFromConfig(cfg).GetCallerIdentity),
		parameter:       bind(ssm.NewFromConfig(cfg).GetParameter),
		instanceProfile: bind(iam.NewFromConfig(cfg).GetInstanceProfile),
		addonVersions:   bind(eks.NewFromConfig(cfg).DescribeAddonVersions),
		quota:           bind(servicequotas.NewFromConfig(cfg).GetServiceQuota),

		stacks:           bind(c.DescribeStacks),
		stackEvents:      bind(c.DescribeStackEvents),
		stackTemplate:    bind(c.GetTemplate),
		createStack:      bind(c.CreateStack),
		updateStack:      bind(c.UpdateStack),
		deleteStack:      bind(c.DeleteStack),
		continueRollback: bind(c.ContinueUpdateRollback),
		createChangeSet:  bind(c.CreateChangeSet),
		changeSet:        bind(c.DescribeChangeSet),
		deleteChangeSet:  bind(c.DeleteChangeSet),

		connectEndpoints:    bind(e.DescribeInstanceConnectEndpoints),
		addresses:           bind(e.DescribeAddresses),
		instanceTypes:       bind(e.DescribeInstanceTypes),
		defaultKey:          bind(e.GetEbsDefaultKmsKeyId),
		zones:               bind(e.DescribeAvailabilityZones),
		vpcs:                bind(e.DescribeVpcs),
		subnets:             bind(e.DescribeSubnets),
		routeTables:         bind(e.DescribeRouteTables),
		endpoints:           bind(e.DescribeVpcEndpoints),
		securityGroups:      bind(e.DescribeSecurityGroups),
		revokeIngress:       bind(e.RevokeSecurityGroupIngress),
		deleteSecurityGroup: bind(e.DeleteSecurityGroup),
		interfaces:          bind(e.DescribeNetworkInterfaces),
		deleteInterface:     bind(e.DeleteNetworkInterface),
		images:              bind(e.DescribeImages),
		offerings:           bind(e.DescribeInstanceTypeOfferings),
		instances:           bind(e.DescribeInstances),
		startInstances:      bind(e.StartInstances),
		stopInstances:       bind(e.StopInstances),
		terminateInstances:  bind(e.TerminateInstances),

		groups:           bind(a.DescribeAutoScalingGroups),
		updateGroup:      bind(a.UpdateAutoScalingGroup),
		suspend:          bind(a.SuspendProcesses),
		resume:           bind(a.ResumeProcesses),
		terminateInGroup: bind(a.TerminateInstanceInAutoScalingGroup),
		completeAction:   bind(a.CompleteLifecycleAction),
		deleteHook:       bind(a.DeleteLifecycleHook),

		balancers:         bind(l.DescribeLoadBalancers),
		targetGroups:      bind(l.DescribeTargetGroups),
		balancerTags:      bind(l.DescribeTags),
		deleteBalancer:    bind(l.DeleteLoadBalancer),
		deleteTargetGroup: bind(l.DeleteTargetGroup),
		register:          bind(l.RegisterTargets),
		deregister:        bind(l.DeregisterTargets),
		classicBalancers:  bind(old.DescribeLoadBalancers),
		classicTags:       bind(old.DescribeTags),
		deleteClassic:     bind(old.DeleteLoadBalancer),
	}
}

func bind[In, Out, Options any](operation func(context.Context, *In, ...func(*Options)) (*Out, error)) call[In, Out] {
	return func(ctx context.Context, input *In) (*Out, error) {
		output, err := operation(ctx, input)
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
		items, *token = append(items, more...), next
		if sdk.ToString(next) == "" {
			return items, nil
		}
	}
}
