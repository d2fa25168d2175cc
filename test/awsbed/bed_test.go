//go:build e2e

package awsbed

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/aws-iam-authenticator/pkg/token"

	"slipway/internal/config/userdata"
	"slipway/internal/node/kubeobj"
)

func expect(t *testing.T, what string, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Fatalf("%s:\n got: %v\nwant: %s", what, got, want)
	}
}

// deploy creates or updates the stack of a file in testdata, and returns its outputs.
func deploy(t *testing.T, b *Bed, name string, want types.StackStatus, parameters ...string) map[string]string {
	t.Helper()
	api, body := cloudformation.NewFromConfig(b.Config()), new(string(must(os.ReadFile("testdata/"+name+".yaml"))))
	var given []types.Parameter
	for _, pair := range parameters {
		key, value, _ := strings.Cut(pair, "=")
		given = append(given, types.Parameter{ParameterKey: &key, ParameterValue: &value})
	}
	granted := []types.Capability{types.CapabilityCapabilityNamedIam}
	if strings.HasPrefix(string(want), "CREATE") {
		must(api.CreateStack(t.Context(), &cloudformation.CreateStackInput{StackName: &name, TemplateBody: body, Parameters: given, Capabilities: granted}))
	} else {
		must(api.UpdateStack(t.Context(), &cloudformation.UpdateStackInput{StackName: &name, TemplateBody: body, Parameters: given, Capabilities: granted}))
	}
	outputs := map[string]string{}
	for _, output := range settled(t, api, name, want).Outputs {
		outputs[*output.OutputKey] = *output.OutputValue
	}
	return outputs
}

func settled(t *testing.T, api *cloudformation.Client, name string, want types.StackStatus) (stack types.Stack) {
	t.Helper()
	for stack.StackStatus == "" || strings.HasSuffix(string(stack.StackStatus), "_IN_PROGRESS") {
		time.Sleep(100 * time.Millisecond)
		stack = must(api.DescribeStacks(t.Context(), &cloudformation.DescribeStacksInput{StackName: &name})).Stacks[0]
	}
	if stack.StackStatus != want {
		for _, event := range must(api.DescribeStackEvents(t.Context(), &cloudformation.DescribeStackEventsInput{StackName: &name})).StackEvents {
			t.Log(*event.LogicalResourceId, event.ResourceStatus, aws.ToString(event.ResourceStatusReason))
		}
		t.Fatalf("%s is %s, not %s", name, stack.StackStatus, want)
	}
	return stack
}

func remove(t *testing.T, b *Bed, name string) {
	t.Helper()
	api := cloudformation.NewFromConfig(b.Config())
	id := must(api.DescribeStacks(t.Context(), &cloudformation.DescribeStacksInput{StackName: &name})).Stacks[0].StackId
	must(api.DeleteStack(t.Context(), &cloudformation.DeleteStackInput{StackName: id}))
	settled(t, api, *id, types.StackStatusDeleteComplete)
}

func awaitOn(b *Bed, id, script string) (output string) {
	b.t.Helper()
	b.check(await(2*time.Minute, func(context.Context) (err error) {
		output, err = b.Exec(id, script)
		return err
	}))
	return output
}

func TestGroupsFollowTheirStack(t *testing.T) {
	b := Start(t, Options{Network: 30, RecordsOnly: true})
	deploy(t, b, "base", types.StackStatusCreateComplete, "Range="+b.VPC())
	expect(t, "too many", b.SetCapacity("web", 3), "max size:2")
	b.check(b.SetCapacity("web", 1))
	first := b.Instances("web")[0]

	undo := b.Deny("autoscaling:CreateOrUpdateTags")
	deploy(t, b, "base", types.StackStatusUpdateRollbackFailed, "Range="+b.VPC(), "Most=3")
	undo()
	api := cloudformation.NewFromConfig(b.Config())
	must(api.ContinueUpdateRollback(t.Context(), &cloudformation.ContinueUpdateRollbackInput{StackName: new("base")}))
	settled(t, api, "base", types.StackStatusUpdateRollbackComplete)

	left := b.Throttle("cloudformation:UpdateStack", 1)
	deploy(t, b, "base", types.StackStatusUpdateComplete, "Range="+b.VPC(), "Most=3")
	group, _ := b.Group("web")
	expect(t, "the group", fmt.Sprint(group.Max, group.Desired, left(), group.Instances), "3 1 0 ["+first.ID+"]")
	b.check(b.Terminate(first.ID))
	expect(t, "the replacement's user data", string(b.Instances("web")[0].UserData), "echo 3")

	_, err := api.CreateStack(t.Context(), &cloudformation.CreateStackInput{StackName: new("odd"), TemplateBody: new(`{"Resources":{"Q":{"Type":"AWS::SNS::Topic"}}}`)})
	expect(t, "an unknown type", err, "Unrecognized resource types")
	remove(t, b, "base")
	expect(t, "what is left", len(b.Left()) == 0, "true")
}

const asInstance = `
imds=$AWS_EC2_METADATA_SERVICE_ENDPOINT/latest
token=$(curl -fsS -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' $imds/api/token)
field() { curl -fsS -H "X-aws-ec2-metadata-token: $token" $imds/meta-data/iam/security-credentials/node | sed -n "s/.*\"$1\" : \"\([^\"]*\)\".*/\1/p"; }
call() { curl -s -o /dev/null -w '%{http_code} ' -u "$(field AccessKeyId):$(field SecretAccessKey)" -H "x-amz-security-token: $(field Token)" --aws-sigv4 "aws:amz:eu-west-1:$@" || true; }
`

func TestInstancesBootAndJoinEKS(t *testing.T) {
	b := Start(t, Options{Network: 31})
	must(s3.NewFromConfig(b.Config(), func(o *s3.Options) { o.Region = "us-east-1" }).CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("bucket")}))
	deploy(t, b, "base", types.StackStatusCreateComplete, "Range="+b.VPC())
	b.check(b.SetCapacity("web", 1))
	web := b.Instances("web")[0]
	outputs := deploy(t, b, "eks", types.StackStatusCreateComplete)
	ca := must(base64.StdEncoding.DecodeString(outputs["CA"]))
	node := must(b.Run(Launch{Image: "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/x86_64/standard/recommended/image_id", Profile: "node",
		UserData: userdata.ForEC2([]userdata.Part{
			{Name: "large.sh", Type: "text/x-shellscript", Body: []byte("#!/bin/sh\ntest -e /var/lib/kubelet/kubeconfig && ! pgrep kubelet && echo in order >/var/booted\n#" + strings.Repeat("x", 20000))},
			userdata.NodeConfig(userdata.EKS{Name: "managed", Endpoint: outputs["Endpoint"], CA: ca, ServiceCIDR: "172.20.0.0/16"}, kubeobj.Marks{})})}))

	expect(t, "the user data's work", awaitOn(b, web.ID, "systemctl --quiet is-active ssh; cat /var/booted"), "2")
	userID := *must(sts.NewFromConfig(b.ConfigOf(b.RoleCredentials("node", web.ID))).GetCallerIdentity(t.Context(), nil)).UserId
	expect(t, "its own key, another's, a service with no endpoint, and IMDSv1", awaitOn(b, web.ID, asInstance+`
		for key in `+strings.Replace(userID, ":", "%3A", 1)+` other; do call s3 -X PUT -H 'Content-Type: text/plain' -d key https://bucket.s3.eu-west-1.amazonaws.com/$key; done
		call ec2 -d 'Action=DescribeInstances&Version=2016-11-15' https://ec2.eu-west-1.amazonaws.com/
		curl -s -w '%{http_code}' $imds/meta-data/instance-id`), "200 403 000 401")
	expect(t, "the denials", len(b.Denials()), "2")

	get := func(config aws.Config) (string, error) {
		signed := must(must(token.NewGenerator(false, false)).GetWithSTS("managed", sts.NewFromConfig(config)))
		client := must(kubernetes.NewForConfig(&rest.Config{Host: outputs["Endpoint"], BearerToken: signed.Token, TLSClientConfig: rest.TLSClientConfig{CAData: ca}}))
		answer, err := client.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes", node.Hostname).DoRaw(t.Context())
		return string(answer), err
	}
	b.check(await(2*time.Minute, func(context.Context) error {
		if answer, _ := get(b.Config()); !strings.Contains(answer, "KubeletReady") {
			return fmt.Errorf("the node is not Ready: %s", answer)
		}
		return nil
	}))
	expect(t, "the script", awaitOn(b, node.ID, "cat /var/booted"), "in order")
	_, err := get(b.ConfigOf(b.RoleCredentials("stranger", "s")))
	expect(t, "a role with no entry", err, "provide credentials")
	b.check(b.Terminate(node.ID))
	remove(t, b, "eks")
	remove(t, b, "base")
}

// A scheduled backup lists versions twice a minute, in a bucket that holds a gigabyte of images.
func TestListingVersionsTakesNoDisk(t *testing.T) {
	b := Start(t, Options{Network: 30, RecordsOnly: true})
	api, bucket := s3.NewFromConfig(b.Config()), new("images")
	must(api.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: bucket, CreateBucketConfiguration: &s3types.CreateBucketConfiguration{LocationConstraint: Region}}))
	must(api.PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: new("large"), Body: bytes.NewReader(make([]byte, 20<<20))}))
	for range 3 {
		expect(t, "the version", *must(api.ListObjectVersions(t.Context(), &s3.ListObjectVersionsInput{Bucket: bucket})).Versions[0].Key, "large")
	}
	var spooled []string
	for _, link := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", b.motoPID))) {
		if file, _ := os.Readlink(link); strings.HasSuffix(file, "(deleted)") {
			spooled = append(spooled, file)
		}
	}
	if len(spooled) != 1 {
		t.Fatalf("moto keeps one object in %d files: %v", len(spooled), spooled)
	}
}
