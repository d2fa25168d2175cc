package aws

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem/problemtest"
	"slipway/internal/provider"
)

const (
	ownedTag  = "kubernetes.io/cluster/dev=owned"
	sharedVPC = "network: {vpcID: vpc-00000001, subnetIDs: [subnet-0000000a, subnet-0000000b, subnet-0000001a]}"
	onePool   = "pools: [{name: a}]"
	awsInVPC  = "provider: {aws: {region: eu-west-1, " + sharedVPC + "}}\n  "
	eksInVPC  = "provider: {eks: {region: eu-west-1, " + sharedVPC + "}}\n  "
)

// addServices makes what Kubernetes' controllers would for Services, in any cluster named dev.
func (a *account) addServices() {
	a.add("classic", "classic", ownedTag)
	a.add("balancer", "balancer", "elbv2.k8s.aws/cluster=dev")
	a.add("targets", "targets", ownedTag)
	a.add("group", "sg-service", ownedTag).name = "k8s-elb-classic"
}

var services = []string{"classic load balancer classic", "load balancer balancer", "target group targets", "security group sg-service"}

func (a *account) addForeignInstance(tags ...string) *types.Instance {
	a.launch(fakeProperties{}, tagList(tags...), "")
	i := a.instances[len(a.instances)-1]
	i.InstanceId, i.VpcId, i.SecurityGroups = new("i-other"), new("vpc-00000001"), []types.GroupIdentifier{{GroupId: new("sg-other")}}
	return i
}

func (a *account) addEKSGroup() {
	group := a.add("group", "sg-eks", ownedTag, "aws:eks:cluster-name=dev")
	group.name = "eks-cluster-sg-dev-123"
}

// swept lists the changes that were made outside the stacks.
func (a *account) swept() []string {
	var changes []string
	for _, change := range a.changes {
		if strings.HasPrefix(change, "remove") || strings.HasPrefix(change, "revoke") || strings.Contains(change, "i-other") {
			changes = append(changes, change)
		}
	}
	return changes
}

// namesakes are the ways in which another cluster named dev shows.
var namesakes = []struct {
	name, sign string
	add        func(*account)
}{
	{"a node", "instance i-other", func(a *account) { a.addForeignInstance(ownedTag) }},
	{"a stopped node", "instance i-other", func(a *account) { a.addForeignInstance("kubernetes.io/cluster/dev=shared").State.Name = "stopped" }},
	{"a node with the legacy tag", "instance i-other", func(a *account) { a.addForeignInstance("KubernetesCluster=dev") }},
	{"a node of another Karpenter", "instance i-other", func(a *account) { a.addForeignInstance("slipway/cluster=dev", "slipway/pool=k") }},
	{"kOps with no node", "security group sg-kops", func(a *account) { a.add("group", "sg-kops", ownedTag).name = "nodes.dev" }},
	{"another stack's group", "security group sg-stack", func(a *account) { a.add("group", "sg-stack", ownedTag, "aws:cloudformation:stack-id=x") }},
	{"an older balancer", "load balancer old", func(a *account) { a.add("balancer", "old", ownedTag).created = time.Now().Add(-time.Hour) }},
}

func TestDeleteSparesANamesake(t *testing.T) {
	for _, namesake := range namesakes {
		for name, fields := range map[string]string{"aws": awsInVPC + onePool, "eks": eksInVPC + onePool} {
			t.Run(namesake.name+" on "+name, func(t *testing.T) {
				r := newRig(t)
				r.apply(fields)
				r.addServices()
				namesake.add(r.account)
				p, _ := r.open(fields)
				sweep, err := p.Sweep(t.Context())
				must(t, err)
				expect(t, sweep.Deleted, nil)
				must(t, p.Teardown(t.Context()))
				expect(t, r.swept(), nil)
				expect(t, len(r.stacks), 0)
				expect(t, r.warnings, []string{sweep.Spared})
				for _, want := range append([]string{"another cluster named dev (" + namesake.sign + ")"}, services...) {
					if !strings.Contains(sweep.Spared, want) {
						t.Errorf("%q does not name %s", sweep.Spared, want)
					}
				}
			})
		}
	}
}

func TestAVPCWithANamesakeIsRefused(t *testing.T) {
	refused := func(provider, signs string) string {
		return "spec.provider." + provider + ".network.vpcID: vpc-00000001 holds another cluster named dev (" + signs + "), and each would " +
			"take the other's load balancers for its own; give this cluster another name or VPC, or remove those if their cluster is gone"
	}
	for _, namesake := range namesakes {
		t.Run(namesake.name, func(t *testing.T) {
			r := newRig(t)
			namesake.add(r.account)
			r.expectRefusal(awsInVPC, refused("aws", namesake.sign))
			r.apply(onAWS) // A VPC of its own is safe.
		})
	}
	r := newRig(t)
	r.addServices()
	r.addEKSGroup()
	signs := strings.Join(services, ", ") + ", security group sg-eks"
	r.expectRefusal(eksInVPC+onePool, refused("eks", signs))
	r.add("group", "sg-more", ownedTag)
	r.expectRefusal(awsInVPC, refused("aws", signs+" and 1 more"))
}

func TestWhatIsSharedOrBroughtIsNoNamesake(t *testing.T) {
	r, fields := newRig(t), awsInVPC+"pools: [{name: a, securityGroupIDs: [sg-00000001]}]"
	r.add("group", "sg-00000001", ownedTag).name = "k8s-brought"
	r.add("group", "sg-shared", "kubernetes.io/cluster/dev=shared")
	r.addForeignInstance("kubernetes.io/cluster/dev-2=owned")
	r.apply(fields)
	r.addServices()
	r.expectNoChanges(fields)
	p, _ := r.open(fields)
	must(t, p.Teardown(t.Context()))
	expect(t, r.swept(), []string{"remove classic", "remove balancer", "remove targets", "remove sg-service"})
}

func TestAnEKSNameThatIsTakenIsRefusedInAnyVPC(t *testing.T) {
	r := newRig(t)
	r.addEKSGroup()
	r.survey(onEKS + onePool) // A group that nothing uses has outlived its cluster.
	r.add("interface", "eni-1").groups = []string{"sg-eks"}
	r.expectRefusal(onEKS+onePool,
		"spec.provider.eks.region: eu-west-1 has an EKS cluster named dev already (security group sg-eks in vpc-00000001); give this cluster another name")
}

func TestEKSsGroupIsANamesakesUnlessTheClusterIsOurs(t *testing.T) {
	for fields, swept := range map[string]int{eksInVPC + onePool: len(services), awsInVPC: 0} {
		r := newRig(t)
		r.apply(fields)
		r.addEKSGroup()
		r.addServices()
		r.expectNoChanges(fields)
		p, _ := r.open(fields)
		must(t, p.Teardown(t.Context()))
		expect(t, len(r.swept()), swept)
	}
}

func TestAClusterThatNeverRanSweepsNothing(t *testing.T) {
	r, fields := newRig(t), eksInVPC+onePool
	r.neverRan = true
	r.failures["slipway-dev-control-plane"] = []string{"Cluster already exists with name: dev"}
	if _, err := r.tryApply(fields); err == nil {
		t.Fatal("the control plane was made")
	}
	r.addServices()
	p, _ := r.open(fields)
	must(t, p.Teardown(t.Context()))
	expect(t, r.changes, []string{"delete control-plane", "delete network"})
	expect(t, r.warnings,
		[]string{"this cluster never ran, so these in vpc-00000001 are another's of its name, and stay: " + strings.Join(services, ", ")})
}

func TestNothingIsSweptIfTheVPCCannotBeRead(t *testing.T) {
	r := newRig(t)
	r.apply(awsInVPC)
	r.addServices()
	p, _ := r.open(awsInVPC)
	p.api.securityGroups = serve(r.account, func(*ec2.DescribeSecurityGroupsInput, *ec2.DescribeSecurityGroupsOutput) error {
		return refusal("UnauthorizedOperation", "denied")
	})
	problemtest.ExpectError(t, p.Teardown(t.Context()), "cannot list what Kubernetes made in vpc-00000001: api error UnauthorizedOperation: denied")
	expect(t, r.changes, nil)
}

func TestAnInstanceWithNoUIDNeedsMoreThanTheName(t *testing.T) {
	profile := &types.IamInstanceProfile{Arn: new("arn:aws:iam::111122223333:instance-profile/" + awsname.Role("dev", "eu-west-1", "k"))}
	for _, c := range []struct {
		name, vpc string
		profile   *types.IamInstanceProfile
		want      []string
	}{
		{"the tags alone", "vpc-00000001", nil, nil},
		{"the profile in another VPC", "vpc-other", profile, nil},
		{"the profile in the cluster's VPC", "vpc-00000001", profile, []string{"terminate i-other"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			p := r.apply(awsInVPC)
			i := r.addForeignInstance("slipway/cluster=dev", "slipway/pool=k")
			i.VpcId, i.IamInstanceProfile = &c.vpc, c.profile
			must(t, p.Stop(t.Context(), nil))
			must(t, p.Teardown(t.Context()))
			expect(t, r.swept(), c.want)
		})
	}
}

func TestAStaleStateDoesNotStopItsSuccessor(t *testing.T) {
	r := newRig(t)
	r.apply(awsInVPC)
	r.addStray()
	p, _ := r.open(awsInVPC)
	p.about.UID = "older"
	problemtest.ExpectError(t, p.Stop(t.Context(), nil),
		"the stack slipway-dev-network in eu-west-1 was made with another state; "+provider.StateIsMissing)
	expect(t, r.changes, nil)
}
