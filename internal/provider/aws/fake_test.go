package aws

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asg "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"golang.org/x/crypto/ssh"

	"slipway/internal/aws/bucket/buckettest"
	"slipway/internal/provider/aws/template"
)

// account is as much of AWS as the provider's decisions depend on. Every change is done at once.
type account struct {
	mu        sync.Mutex
	stacks    map[string]*fakeStack
	groups    map[string]*fakeGroup
	instances []*types.Instance
	resources []*fakeResource
	newest    string
	// changes lists the calls that changed something.
	changes []string
	// failures holds, by stack, the reasons for which its next deployments fail.
	failures map[string][]string
	// replacing holds, by stack, what its change sets say would be replaced.
	replacing        map[string][]cfntypes.Change
	connectEndpoints []types.Ec2InstanceConnectEndpoint
	s3               *buckettest.S3
	// hostKey is that of every instance.
	hostKey ssh.Signer
}

type fakeStack struct {
	cfntypes.Stack
	body   string
	events []cfntypes.StackEvent
}

type fakeGroup struct {
	size
	suspended []string
	launch    fakeProperties
	subnet    string
}

// fakeProperties has those of several resources.
type fakeProperties struct {
	MinSize, MaxSize, InstanceType string
	Image                          string `json:"ImageId"`
	VPCZoneIdentifier              []string
	Tags                           []types.Tag
	TagSpecifications              []fakeProperties
	LaunchTemplateData             *fakeProperties
}

func refusal(code, message string) error {
	return &smithy.GenericAPIError{Code: code, Message: message}
}

func serve[In, Out any](a *account, answer func(*In, *Out) error) call[In, Out] {
	return func(_ context.Context, in *In) (*Out, error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		out := new(Out)
		return out, answer(in, out)
	}
}

func always[In, Out any](answer Out) call[In, Out] {
	return func(context.Context, *In) (*Out, error) { return &answer, nil }
}

func (a *account) note(words ...string) {
	a.changes = append(a.changes, strings.ReplaceAll(strings.Join(words, " "), "slipway-dev-", ""))
}

func (a *account) api() (calls api) {
	a.serveStacks(&calls)
	a.serveMachines(&calls)
	a.serveGroups(&calls)
	a.serveChangeSets(&calls)
	a.serveAccount(&calls)
	calls.callerIdentity = always[sts.GetCallerIdentityInput](sts.GetCallerIdentityOutput{Arn: new("arn:aws:sts::111122223333:assumed-role/Operator/ada")})
	calls.parameter = serve(a, func(_ *ssm.GetParameterInput, out *ssm.GetParameterOutput) error {
		out.Parameter = &ssmtypes.Parameter{Value: new(a.newest)}
		return nil
	})
	return calls
}

func (a *account) serveStacks(calls *api) {
	calls.stacks = serve(a, func(in *cfn.DescribeStacksInput, out *cfn.DescribeStacksOutput) error {
		if in.StackName == nil { // One a page.
			names := slices.Sorted(maps.Keys(a.stacks))
			if i, _ := strconv.Atoi(sdk.ToString(in.NextToken)); i < len(names) {
				out.Stacks, out.NextToken = []cfntypes.Stack{a.stacks[names[i]].Stack}, new(strconv.Itoa(i+1))
			}
			return nil
		}
		s := a.stacks[*in.StackName]
		if s == nil {
			return refusal("ValidationError", "Stack with id "+*in.StackName+" does not exist")
		}
		out.Stacks = []cfntypes.Stack{s.Stack}
		if s.StackStatus == cfntypes.StackStatusUpdateInProgress && len(s.events) > 0 {
			s.StackStatus = cfntypes.StackStatusUpdateComplete
		}
		return nil
	})
	calls.stackEvents = serve(a, func(in *cfn.DescribeStackEventsInput, out *cfn.DescribeStackEventsOutput) error {
		out.StackEvents = a.stacks[*in.StackName].events
		return nil
	})
	calls.stackTemplate = serve(a, func(in *cfn.GetTemplateInput, out *cfn.GetTemplateOutput) error {
		out.TemplateBody = new(a.stacks[*in.StackName].body)
		return nil
	})
	calls.createStack = serve(a, func(in *cfn.CreateStackInput, out *cfn.CreateStackOutput) error {
		if a.stacks[*in.StackName] != nil {
			return refusal("AlreadyExistsException", *in.StackName)
		}
		a.note("create", *in.StackName)
		a.stacks[*in.StackName], out.StackId = &fakeStack{Stack: cfntypes.Stack{StackId: in.StackName, StackName: in.StackName, Tags: in.Tags}}, in.StackName
		a.stacks[*in.StackName].CreationTime = new(time.Now())
		return a.put(*in.StackName, in.TemplateBody, in.TemplateURL, in.Tags, "CREATE_COMPLETE", "ROLLBACK_COMPLETE")
	})
	calls.updateStack = serve(a, func(in *cfn.UpdateStackInput, _ *cfn.UpdateStackOutput) error {
		if status := string(a.stacks[*in.StackName].StackStatus); !strings.HasSuffix(status, "_COMPLETE") || status == "ROLLBACK_COMPLETE" {
			return refusal("ValidationError", "is in "+status+" state and can not be updated")
		}
		a.note("update", *in.StackName)
		return a.put(*in.StackName, in.TemplateBody, in.TemplateURL, in.Tags, "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE")
	})
	calls.continueRollback = serve(a, func(in *cfn.ContinueUpdateRollbackInput, _ *cfn.ContinueUpdateRollbackOutput) error {
		a.note("roll back", *in.StackName)
		if !a.fails(*in.StackName) {
			a.stacks[*in.StackName].StackStatus = cfntypes.StackStatusUpdateRollbackComplete
		}
		return nil
	})
	calls.deleteStack = serve(a, func(in *cfn.DeleteStackInput, _ *cfn.DeleteStackOutput) error {
		name := *in.StackName
		a.note("delete", name)
		if g := a.groups[name]; a.fails(name) || (g != nil && slices.Contains(g.suspended, "Terminate")) {
			a.stacks[name].StackStatus = cfntypes.StackStatusDeleteFailed
			return nil
		} else if g != nil {
			g.size = size{}
			a.scale(name)
		}
		delete(a.stacks, name)
		delete(a.groups, name)
		return nil
	})
}

func (s *fakeStack) event(resource, status, reason string) {
	s.events = slices.Insert(slices.Clone(s.events), 0, cfntypes.StackEvent{EventId: new(strconv.Itoa(len(s.events))), LogicalResourceId: &resource,
		ResourceType: new("AWS::Some::Thing"), ResourceStatus: cfntypes.ResourceStatus(status), ResourceStatusReason: &reason})
}

func (a *account) fails(name string) bool {
	reasons := a.failures[name]
	if len(reasons) > 0 {
		a.stacks[name].event("Bystander", "CREATE_FAILED", "Resource creation cancelled")
		a.stacks[name].event("Culprit", "CREATE_FAILED", reasons[0])
		a.stacks[name].event("Follower", "CREATE_FAILED", "an echo")
		a.failures[name] = reasons[1:]
	}
	return len(reasons) > 0
}

func (a *account) put(name string, body, url *string, tags []cfntypes.Tag, success, failure cfntypes.StackStatus) error {
	s := a.stacks[name]
	if url != nil {
		body = new(a.s3.Get(strings.TrimPrefix(*url, "https://acme.s3.eu-west-1.amazonaws.com/")))
	} else if len(*body) > 51200 {
		return refusal("ValidationError", "the body is too long")
	}
	s.StackStatus = failure
	if a.fails(name) {
		return nil
	}
	var t struct {
		Resources map[string]struct{ Properties fakeProperties }
		Outputs   map[string]struct{ Value any }
	}
	if err := json.Unmarshal([]byte(*body), &t); err != nil {
		return err
	}
	instance := ""
	if r, has := t.Resources["Instance"]; has && s.body == "" {
		instance = a.launch(r.Properties, r.Properties.Tags, "")
	}
	if r, has := t.Resources["Group"]; has {
		if a.groups[name] == nil {
			a.groups[name] = &fakeGroup{}
		}
		g := a.groups[name]
		_, _ = fmt.Sscan(r.Properties.MinSize+" "+r.Properties.MaxSize, &g.Min, &g.Max)
		g.Desired, g.launch, g.subnet = min(max(g.Desired, g.Min), g.Max), *t.Resources["LaunchTemplate"].Properties.LaunchTemplateData, r.Properties.VPCZoneIdentifier[0]
		a.scale(name)
	}
	if _, has := t.Resources[template.InstanceConnectOutput]; has && a.connectEndpoints == nil {
		a.connectEndpoints = []types.Ec2InstanceConnectEndpoint{{InstanceConnectEndpointId: new("id-" + template.InstanceConnectOutput), DnsName: new("eice.test"),
			VpcId: new("vpc-00000001"), Tags: tagList("aws:cloudformation:stack-id=" + name)}}
	}
	s.StackStatus, s.body, s.Tags, s.Outputs = success, *body, tags, nil
	s.event("Something", "CREATE_COMPLETE", "")
	special := map[string]string{"Instance": instance, "BalancerName": "api.elb.test", "Endpoint": "https://api.eks.test",
		"CertificateAuthority": base64.StdEncoding.EncodeToString([]byte("the CA"))}
	for key, output := range t.Outputs {
		value, isText := output.Value.(string)
		if !isText {
			value, isText = special[key]
			if !isText {
				value = "id-" + key
			}
		}
		s.Outputs = append(s.Outputs, cfntypes.Output{OutputKey: &key, OutputValue: &value})
	}
	return nil
}

func (a *account) launch(p fakeProperties, tags []types.Tag, subnet string) string {
	n := len(a.instances) + 1
	id := fmt.Sprintf("i-%02d", n)
	a.instances = append(a.instances, &types.Instance{InstanceId: &id, ImageId: &p.Image, InstanceType: types.InstanceType(p.InstanceType), Tags: tags, SubnetId: &subnet,
		Architecture: "x86_64", Placement: &types.Placement{AvailabilityZone: new("eu-west-1a")}, State: &types.InstanceState{Name: "running"},
		VpcId: new(a.vpc()), SecurityGroups: []types.GroupIdentifier{{GroupId: new("id-" + template.NodeGroupOutput)}},
		PrivateIpAddress: new(fmt.Sprint("10.40.0.", n)), PrivateDnsName: new(fmt.Sprint("ip-10-40-0-", n, ".internal"))})
	a.s3.Put("dev/hosts/AROA:"+id, string(ssh.MarshalAuthorizedKey(a.hostKey.PublicKey())))
	return id
}

// vpc is the one that the cluster's network is in.
func (a *account) vpc() string {
	if network := a.stacks["slipway-dev-network"]; network != nil {
		return stackOf(network.Stack).outputs[template.VPCOutput]
	}
	return ""
}

func (a *account) inGroup(name string) (ids []string) {
	for _, i := range a.instances {
		if tagsOf(i.Tags)["aws:autoscaling:groupName"] == name && i.State.Name != "terminated" {
			ids = append(ids, *i.InstanceId)
		}
	}
	return ids
}

func (a *account) scale(name string) {
	g := a.groups[name]
	for len(a.inGroup(name)) < int(g.Desired) && !slices.Contains(g.suspended, "Launch") {
		a.launch(g.launch, append(slices.Clone(g.launch.TagSpecifications[0].Tags), types.Tag{Key: new("aws:autoscaling:groupName"), Value: &name}), g.subnet)
	}
	ids := a.inGroup(name)
	a.setState("terminated", ids[min(len(ids), int(g.Desired)):]...)
}

func (a *account) setState(state types.InstanceStateName, ids ...string) {
	for _, i := range a.instances {
		if slices.Contains(ids, *i.InstanceId) {
			i.State = &types.InstanceState{Name: state}
		}
	}
}

func (a *account) serveMachines(calls *api) {
	var zones ec2.DescribeAvailabilityZonesOutput
	var offerings ec2.DescribeInstanceTypeOfferingsOutput
	for _, zone := range []string{"eu-west-1d", "eu-west-1c", "eu-west-1b", "eu-west-1a"} {
		zones.AvailabilityZones = append(zones.AvailabilityZones, types.AvailabilityZone{ZoneName: &zone, ZoneType: new("availability-zone")})
		for _, name := range []types.InstanceType{"t3.large", "m7i.large", "m7g.large"} {
			offerings.InstanceTypeOfferings = append(offerings.InstanceTypeOfferings, types.InstanceTypeOffering{InstanceType: name, Location: &zone})
		}
	}
	calls.zones, calls.offerings = always[ec2.DescribeAvailabilityZonesInput](zones), always[ec2.DescribeInstanceTypeOfferingsInput](offerings)
	calls.images = serve(a, func(in *ec2.DescribeImagesInput, out *ec2.DescribeImagesOutput) error {
		if in.ImageIds[0] == "ami-0000dead" {
			return refusal("InvalidAMIID.NotFound", "")
		}
		out.Images = []types.Image{{Architecture: "x86_64", RootDeviceName: new("/dev/xvda")}}
		return nil
	})
	calls.instances = serve(a, func(in *ec2.DescribeInstancesInput, out *ec2.DescribeInstancesOutput) error {
		for _, i := range a.instances {
			if passes(in.Filters, i.Tags, map[string]string{"instance-state-name": string(i.State.Name), "vpc-id": *i.VpcId}) {
				out.Reservations = append(out.Reservations, types.Reservation{Instances: []types.Instance{*i}})
			}
		}
		return nil
	})
	change := func(verb string, state types.InstanceStateName, ids []string) {
		a.note(append([]string{verb}, ids...)...)
		a.setState(state, ids...)
	}
	calls.startInstances = serve(a, func(in *ec2.StartInstancesInput, _ *ec2.StartInstancesOutput) error {
		change("start", "running", in.InstanceIds)
		return nil
	})
	calls.stopInstances = serve(a, func(in *ec2.StopInstancesInput, _ *ec2.StopInstancesOutput) error {
		change("stop", "stopped", in.InstanceIds)
		return nil
	})
	calls.terminateInstances = serve(a, func(in *ec2.TerminateInstancesInput, _ *ec2.TerminateInstancesOutput) error {
		change("terminate", "terminated", in.InstanceIds)
		return nil
	})
}

func (a *account) serveGroups(calls *api) {
	calls.groups = serve(a, func(in *autoscaling.DescribeAutoScalingGroupsInput, out *autoscaling.DescribeAutoScalingGroupsOutput) error {
		for _, name := range in.AutoScalingGroupNames {
			g := a.groups[name]
			if g == nil {
				continue
			}
			described := asg.AutoScalingGroup{AutoScalingGroupName: &name, MinSize: new(g.Min), MaxSize: new(g.Max), DesiredCapacity: new(g.Desired)}
			for _, process := range g.suspended {
				described.SuspendedProcesses = append(described.SuspendedProcesses, asg.SuspendedProcess{ProcessName: &process})
			}
			for _, id := range a.inGroup(name) {
				described.Instances = append(described.Instances, asg.Instance{InstanceId: &id})
			}
			out.AutoScalingGroups = append(out.AutoScalingGroups, described)
		}
		return nil
	})
	calls.updateGroup = serve(a, func(in *autoscaling.UpdateAutoScalingGroupInput, _ *autoscaling.UpdateAutoScalingGroupOutput) error {
		g := a.groups[*in.AutoScalingGroupName]
		g.size = size{*cmp.Or(in.MinSize, &g.Min), *cmp.Or(in.MaxSize, &g.Max), *cmp.Or(in.DesiredCapacity, &g.Desired)}
		if g.Desired < g.Min || g.Desired > g.Max {
			return refusal("ValidationError", "the desired capacity must be between the least and the most")
		}
		a.note("resize", *in.AutoScalingGroupName, fmt.Sprint(g.size))
		a.scale(*in.AutoScalingGroupName)
		return nil
	})
	calls.suspend = serve(a, func(in *autoscaling.SuspendProcessesInput, _ *autoscaling.SuspendProcessesOutput) error {
		a.note("suspend", *in.AutoScalingGroupName)
		g := a.groups[*in.AutoScalingGroupName]
		g.suspended = slices.Compact(slices.Sorted(slices.Values(append(g.suspended, in.ScalingProcesses...))))
		return nil
	})
	calls.resume = serve(a, func(in *autoscaling.ResumeProcessesInput, _ *autoscaling.ResumeProcessesOutput) error {
		a.note("resume", *in.AutoScalingGroupName)
		g := a.groups[*in.AutoScalingGroupName]
		g.suspended = slices.DeleteFunc(g.suspended, func(process string) bool { return slices.Contains(in.ScalingProcesses, process) })
		a.scale(*in.AutoScalingGroupName)
		return nil
	})
	calls.terminateInGroup = serve(a, func(in *autoscaling.TerminateInstanceInAutoScalingGroupInput, _ *autoscaling.TerminateInstanceInAutoScalingGroupOutput) error {
		for name, g := range a.groups {
			if !slices.Contains(a.inGroup(name), *in.InstanceId) {
				continue
			}
			if *in.ShouldDecrementDesiredCapacity {
				if g.Desired == g.Min {
					return refusal("ValidationError", "would violate the group's minimum")
				}
				g.Desired--
			}
			a.setState("terminated", *in.InstanceId)
			a.scale(name)
		}
		return nil
	})
}
