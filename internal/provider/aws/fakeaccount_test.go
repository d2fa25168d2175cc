package aws

import (
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"
	quotatypes "github.com/aws/aws-sdk-go-v2/service/servicequotas/types"
)

func (a *account) serveChangeSets(calls *api) {
	open := map[string]bool{}
	calls.createChangeSet = serve(a, func(in *cfn.CreateChangeSetInput, _ *cfn.CreateChangeSetOutput) error {
		if status := string(a.stacks[*in.StackName].StackStatus); !strings.HasSuffix(status, "_COMPLETE") || status == "ROLLBACK_COMPLETE" {
			return refusal("ValidationError", "is in "+status+" state and can not be updated")
		}
		open[*in.ChangeSetName] = true
		return nil
	})
	calls.changeSet = serve(a, func(in *cfn.DescribeChangeSetInput, out *cfn.DescribeChangeSetOutput) error {
		if !open[*in.ChangeSetName] {
			return refusal("ChangeSetNotFound", *in.ChangeSetName)
		}
		out.Status, out.Changes = cfntypes.ChangeSetStatusCreateComplete, a.replacing[*in.StackName]
		return nil
	})
	calls.deleteChangeSet = serve(a, func(in *cfn.DeleteChangeSetInput, _ *cfn.DeleteChangeSetOutput) error {
		delete(open, *in.ChangeSetName)
		return nil
	})
}

// serveAccount has quotas of 5, four Elastic IPs in use, two vCPUs in every type, and the instance profile "own".
func (a *account) serveAccount(calls *api) {
	calls.quota = always[servicequotas.GetServiceQuotaInput](servicequotas.GetServiceQuotaOutput{Quota: &quotatypes.ServiceQuota{Value: new(5.0)}})
	calls.addresses = always[ec2.DescribeAddressesInput](ec2.DescribeAddressesOutput{Addresses: make([]types.Address, 4)})
	calls.instanceTypes = always[ec2.DescribeInstanceTypesInput](ec2.DescribeInstanceTypesOutput{InstanceTypes: []types.InstanceTypeInfo{{VCpuInfo: &types.VCpuInfo{DefaultVCpus: new(int32(2))}}}})
	calls.defaultKey = always[ec2.GetEbsDefaultKmsKeyIdInput](ec2.GetEbsDefaultKmsKeyIdOutput{KmsKeyId: new("arn:aws:kms:eu-west-1:111122223333:key/1")})
	calls.instanceProfile = serve(a, func(in *iam.GetInstanceProfileInput, out *iam.GetInstanceProfileOutput) error {
		if *in.InstanceProfileName != "own" {
			return refusal("NoSuchEntity", "")
		}
		out.InstanceProfile = &iamtypes.InstanceProfile{Roles: []iamtypes.Role{{Arn: new("arn:aws:iam::111122223333:role/team/Nodes")}}}
		return nil
	})
	calls.addonVersions = serve(a, func(in *eks.DescribeAddonVersionsInput, out *eks.DescribeAddonVersionsOutput) error {
		if version := "v" + *in.KubernetesVersion; *in.AddonName != "unheard-of" {
			out.Addons = []ekstypes.AddonInfo{{AddonVersions: []ekstypes.AddonVersionInfo{{AddonVersion: new(version + ".2-eksbuild.1")},
				{AddonVersion: new(version + ".1-eksbuild.1"), Compatibilities: []ekstypes.Compatibility{{DefaultVersion: true}}}}}}
		}
		return nil
	})
	calls.connectEndpoints = serve(a, func(in *ec2.DescribeInstanceConnectEndpointsInput, out *ec2.DescribeInstanceConnectEndpointsOutput) error {
		for _, e := range a.connectEndpoints {
			if passes(in.Filters, e.Tags, map[string]string{"state": "create-complete", "vpc-id": sdk.ToString(e.VpcId), "instance-connect-endpoint-id": *e.InstanceConnectEndpointId}) {
				out.InstanceConnectEndpoints = append(out.InstanceConnectEndpoints, e)
			}
		}
		return nil
	})
	calls.deleteHook = serve(a, func(in *autoscaling.DeleteLifecycleHookInput, _ *autoscaling.DeleteLifecycleHookOutput) error {
		a.note("unhook", *in.AutoScalingGroupName)
		return nil
	})
}
