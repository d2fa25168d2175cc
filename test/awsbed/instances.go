package awsbed

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"slipway/internal/aws/awsname"
)

// Instances returns those of a pool that are not terminated, oldest first. With no pool, it returns all.
func (b *Bed) Instances(pool string) []Instance {
	return slices.DeleteFunc(must(b.fetchState()).Instances, func(i Instance) bool {
		return i.State == "terminated" || (pool != "" && i.Tags[awsname.PoolTag] != pool)
	})
}

// Group returns that of a pool.
func (b *Bed) Group(pool string) (Group, bool) {
	for _, group := range must(b.fetchState()).Groups {
		if group.Tags[awsname.PoolTag] == pool {
			return group, true
		}
	}
	return Group{}, false
}

// RootConfig is for what a test does to the account, so that it is not among the OperatorActions.
func (b *Bed) RootConfig() aws.Config { return b.ConfigOf(b.sts.Credentials(rootUser)) }

// SetCapacity sizes a pool's group, as an autoscaler would.
func (b *Bed) SetCapacity(pool string, capacity int32) error {
	group, exists := b.Group(pool)
	if !exists {
		return fmt.Errorf("no group is tagged %s=%s", awsname.PoolTag, pool)
	}
	_, err := autoscaling.NewFromConfig(b.RootConfig()).SetDesiredCapacity(context.Background(),
		&autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: &group.Name, DesiredCapacity: &capacity})
	return err
}

// Launch describes an instance that no group or stack makes.
type Launch struct {
	// Image is an AMI's id or a public parameter. Default: Debian's.
	Image string
	// Subnet defaults to that of the oldest instance.
	Subnet, Profile string
	Tags            map[string]string
	// GroupTags select its security groups.
	GroupTags map[string]string
	UserData  []byte
}

// Run starts a lone instance, as Karpenter would.
func (b *Bed) Run(l Launch) (Instance, error) {
	ctx, image := context.Background(), cmp.Or(l.Image, "/aws/service/debian/release/13/latest/amd64")
	if strings.HasPrefix(image, "/") {
		found, err := ssm.NewFromConfig(b.RootConfig()).GetParameter(ctx, &ssm.GetParameterInput{Name: &image})
		if err != nil {
			return Instance{}, err
		}
		image = *found.Parameter.Value
	}
	if others := b.Instances(""); l.Subnet == "" && len(others) > 0 {
		l.Subnet = others[0].Subnet
	}
	input := &ec2.RunInstancesInput{MinCount: new(int32(1)), MaxCount: new(int32(1)), ImageId: &image, InstanceType: types.InstanceTypeT3Large,
		SubnetId: &l.Subnet, UserData: new(base64.StdEncoding.EncodeToString(l.UserData))}
	if l.Profile != "" {
		input.IamInstanceProfile = &types.IamInstanceProfileSpecification{Name: &l.Profile}
	}
	if l.GroupTags != nil {
		var filters []types.Filter
		for key, value := range l.GroupTags {
			filters = append(filters, types.Filter{Name: new("tag:" + key), Values: []string{value}})
		}
		for _, group := range must(ec2.NewFromConfig(b.RootConfig()).DescribeSecurityGroups(ctx,
			&ec2.DescribeSecurityGroupsInput{Filters: filters})).SecurityGroups {
			input.SecurityGroupIds = append(input.SecurityGroupIds, *group.GroupId)
		}
	}
	var tags []types.Tag
	for key, value := range l.Tags {
		tags = append(tags, types.Tag{Key: &key, Value: &value})
	}
	if tags != nil {
		input.TagSpecifications = []types.TagSpecification{{ResourceType: types.ResourceTypeInstance, Tags: tags}}
	}
	made, err := ec2.NewFromConfig(b.RootConfig()).RunInstances(ctx, input)
	if err != nil {
		return Instance{}, err
	}
	instance, _ := b.state().instance(*made.Instances[0].InstanceId)
	return instance, nil
}

// Terminate ends an instance behind the back of its group, its stack and its cluster.
func (b *Bed) Terminate(id string) error {
	_, err := ec2.NewFromConfig(b.RootConfig()).TerminateInstances(context.Background(), &ec2.TerminateInstancesInput{InstanceIds: []string{id}})
	return err
}

// GiveSpotNotice tells an instance that it has two minutes left. It is for the test to end it.
func (b *Bed) GiveSpotNotice(id string) {
	b.notices.Store(id, time.Now().Add(2*time.Minute).UTC().Truncate(time.Second))
}

// Container returns the engine's id of an instance, if it has one.
func (b *Bed) Container(id string) string {
	b.sync()
	b.syncing.Lock()
	defer b.syncing.Unlock()
	if m := b.bridge.machines[id]; m != nil {
		return m.container
	}
	return ""
}

// Exec runs a script on an instance as root, without SSH, and returns what it printed.
func (b *Bed) Exec(id, script string) (string, error) {
	container := b.Container(id)
	if container == "" {
		return "", fmt.Errorf("%s has not booted", id)
	}
	output, err := exec.Command(engineName(), "exec", container, "bash", "-ec", script).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("on %s: %w: %s", id, err, output)
	}
	return strings.TrimSpace(string(output)), err
}

// Dump returns the denials, and the ends of the logs of moto, EKS and every instance.
func (b *Bed) Dump() string {
	var text strings.Builder
	denials := map[string]bool{}
	for _, call := range b.Denials() {
		denials["denied: "+call.String()+"\n"] = true
	}
	text.WriteString(strings.Join(slices.Sorted(maps.Keys(denials)), ""))
	logs, _ := filepath.Glob(filepath.Join(b.dir, "*.log"))
	for _, file := range logs {
		fmt.Fprintf(&text, "== %s\n%s", filepath.Base(file), tail(file, 25))
	}
	for _, i := range b.state().Instances {
		fmt.Fprintf(&text, "== %s, %s, of %q at %s\n", i.ID, i.State, i.Tags[awsname.PoolTag], i.Address)
		if i.State == "running" {
			output, _ := b.Exec(i.ID, `set +e; systemctl --failed --no-legend; tail -n 10 /var/log/cloud-init-output.log
				journalctl --quiet --no-pager --no-hostname -n 40 -u 'slipway*' -u 'nodeadm*'; journalctl --quiet --no-pager --no-hostname -n 10 -u kubelet`)
			fmt.Fprintln(&text, output)
		}
	}
	return text.String()
}
