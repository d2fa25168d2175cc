package spec

import (
	"cmp"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"slipway/internal/config/problem"
)

// Machines says what a pool's instances are like, on aws and eks.
type Machines struct {
	InstanceTypes    []string        `json:"instanceTypes,omitempty" doc:"The instance types, by preference, all of one architecture. Default: t3.large."`
	Image            string          `json:"image,omitempty" doc:"debian (default) or ubuntu, and on eks al2023, or for GPU types al2023-nvidia: that system's newest when first used, then kept. Or an AMI's id."`
	Spot             bool            `json:"spot,omitempty" doc:"Use Spot Instances. Not for the control plane."`
	DiskGiB          *int            `json:"diskGiB,omitempty" doc:"The size of the encrypted root volume. Default: 50."`
	DiskType         string          `json:"diskType,omitempty" jsonschema:"enum=gp3,enum=gp2,enum=io1,enum=io2,enum=standard" doc:"Its type. Default: gp3."`
	DiskIOPS         *int            `json:"diskIOPS,omitempty" doc:"Its I/O operations a second, for gp3, io1 and io2. Default: 3000."`
	DiskThroughput   *int            `json:"diskThroughput,omitempty" doc:"Its MiB a second, for gp3. Not for the control plane. Default: 125."`
	KMSKey           string          `json:"kmsKey,omitempty" doc:"The ARN of the key of the root volume; on the control plane also of new etcd volumes, and on that of eks of Secrets. Default: the account's key for EBS."`
	OnDemandBase     *int            `json:"onDemandBase,omitempty" doc:"With spot: how many of a group's nodes are On-Demand. Default: 0."`
	MetadataHops     *int            `json:"metadataHops,omitempty" doc:"The hop limit of instance metadata. Above 1, every pod can take the pool's role and read its secrets. Default: 1."`
	Tags             map[string]Text `json:"tags,omitempty" doc:"Tags of the instances and their volumes, over the provider's."`
	InstanceProfile  string          `json:"instanceProfile,omitempty" doc:"The name of one that exists, in place of a role of Slipway's. Its role gets an inline policy with what nodes need."`
	Zones            []string        `json:"zones,omitempty" doc:"Some of the network's zones. Default: all."`
	SubnetIDs        []string        `json:"subnetIDs,omitempty" doc:"Subnets of a VPC that exists, in place of the network's."`
	SecurityGroupIDs []string        `json:"securityGroupIDs,omitempty" doc:"Security groups of a VPC that exists, besides the cluster's own."`
	TargetGroupARNs  []string        `json:"targetGroupARNs,omitempty" doc:"Target groups that the instances join."`
	IAM              Rights          `json:"iam,omitzero" doc:"What the pool's role may do, besides what Slipway needs."`
}

// Rights are additions to a role.
type Rights struct {
	PolicyARNs []string         `json:"policyARNs,omitempty" doc:"Managed policies to attach."`
	Statements []map[string]any `json:"statements,omitempty" doc:"IAM policy statements, as AWS writes them."`
}

// Types returns the instance types.
func (m Machines) Types() []string {
	if len(m.InstanceTypes) == 0 {
		return []string{"t3.large"}
	}
	return m.InstanceTypes
}

// Disk returns the root volume's size and type.
func (m Machines) Disk() (gib int, kind string) {
	return *cmp.Or(m.DiskGiB, new(50)), cmp.Or(m.DiskType, "gp3")
}

// Arch returns the instances' architecture, as Go names it.
func (m Machines) Arch() string { return archOf(m.Types()[0]) }

var (
	typePattern = regexp.MustCompile(`^[a-z][a-z0-9-]*\.[a-z0-9-]+$`)
	// Graviton families have a g right after their generation.
	gravitonPattern = regexp.MustCompile(`^(a1|[a-z]+\d+g[a-z]*)\.`)
	// The GPUs of g4ad are AMD's.
	nvidiaPattern  = regexp.MustCompile(`^(p\d|gr?[5-9]|g4dn)`)
	profilePattern = regexp.MustCompile(`^[\w+=,.@-]{1,128}$`)
	arnPatterns    = map[string]*regexp.Regexp{
		"policy":       regexp.MustCompile(`^arn:[a-z-]+:iam::(\d{12}|aws):policy/[\w+=,.@/-]+$`),
		"role":         regexp.MustCompile(`^arn:[a-z-]+:iam::\d{12}:role/[\w+=,.@/-]+$`),
		"KMS key":      regexp.MustCompile(`^arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[\w-]+$`),
		"target group": regexp.MustCompile(`^arn:[a-z-]+:elasticloadbalancing:[a-z0-9-]+:\d{12}:targetgroup/[\w/-]+$`),
	}
)

func archOf(instanceType string) string {
	if gravitonPattern.MatchString(instanceType) {
		return "arm64"
	}
	return "amd64"
}

// HasGPU reports whether one of the instance types has a GPU of NVIDIA's.
func (m Machines) HasGPU() bool {
	return slices.ContainsFunc(m.InstanceTypes, nvidiaPattern.MatchString)
}

// IOPS returns what the root volume is to be given; 0 for its type's own.
func (m Machines) IOPS() int {
	gib, kind := m.Disk()
	if m.DiskIOPS == nil && strings.HasPrefix(kind, "io") { // These have no default. 3000 is gp3's, and 50 a GiB the most that io1 takes.
		return min(3000, 50*gib)
	}
	return *cmp.Or(m.DiskIOPS, new(0))
}

// Hops returns the hop limit of instance metadata. One keeps ordinary pods from the role, and so from the pool's secrets.
func (m Machines) Hops() int { return *cmp.Or(m.MetadataHops, new(1)) }

// Given names the fields that are set.
func (m Machines) Given() []string {
	var names []string
	for field, value := range reflect.ValueOf(m).Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !value.IsZero() {
			names = append(names, name)
		}
	}
	return names
}

func (m *Machines) check(at problem.Place, provider Provider, problems *problem.List) {
	dropEmpty(&m.InstanceTypes, &m.Zones, &m.SubnetIDs)
	types := newUnique("instance type", problems)
	for i, name := range m.InstanceTypes {
		place := at.Field("instanceTypes").Item(i)
		types.add(name, place)
		if !typePattern.MatchString(name) {
			problems.Errorf(place, "%q is not an instance type; write one like m7i.large", name)
		} else if archOf(name) != m.Arch() {
			problems.Errorf(place, "%s is %s, but %s is %s; give each architecture a pool", name, archOf(name), m.InstanceTypes[0], m.Arch())
		}
	}
	if systems := provider.Systems(); strings.HasPrefix(m.Image, "ami-") {
		checkID(m.Image, "ami", at.Field("image"), problems)
	} else if m.Image != "" && !slices.Contains(systems, m.Image) {
		problems.Errorf(at.Field("image"), "unknown image %q; use %s, or an AMI's id", m.Image, strings.Join(systems, ", "))
	}
	m.checkDisk(at, provider.Cloud().Region, problems)
	m.checkPlacement(at, provider.Cloud(), problems)
	checkTags(m.Tags, at.Field("tags"), problems)
	checkARNs(m.TargetGroupARNs, "target group", at.Field("targetGroupARNs"), problems)
	m.IAM.check(at.Field("iam"), problems)
	if m.OnDemandBase != nil && (!m.Spot || *m.OnDemandBase < 0) {
		problems.Errorf(at.Field("onDemandBase"), "must be 0 or more, in a pool with spot: true")
	}
	if hops := m.Hops(); hops < 1 || hops > 64 {
		problems.Errorf(at.Field("metadataHops"), "must be from 1 to 64")
	} else if hops > 1 {
		problems.Warnf(at.Field("metadataHops"), "lets every pod take the node's role, and read its pool's secrets; give pods workloadRoles instead")
	}
	if m.InstanceProfile != "" && !profilePattern.MatchString(m.InstanceProfile) {
		problems.Errorf(at.Field("instanceProfile"), "%q is not the name of an instance profile; write the name alone, not its ARN", m.InstanceProfile)
	}
	if m.InstanceProfile != "" && m.IAM.PolicyARNs != nil {
		problems.Errorf(at.Field("iam").Field("policyARNs"), "are attached only to a role of Slipway's; attach them to that of %s yourself", m.InstanceProfile)
	}
}

func (r Rights) check(at problem.Place, problems *problem.List) {
	checkARNs(r.PolicyARNs, "policy", at.Field("policyARNs"), problems)
	for i, statement := range r.Statements {
		checkStatement(statement, at.Field("statements").Item(i), problems)
	}
}

func (m Machines) checkPlacement(at problem.Place, cloud *AWS, problems *problem.List) {
	checkZones(m.Zones, cloud.Region, at.Field("zones"), problems)
	for i, zone := range m.Zones {
		if known := cloud.Network.Zones; known != nil && !slices.Contains(known, zone) {
			problems.Errorf(at.Field("zones").Item(i), "the network has no subnet in %s; use %s", zone, strings.Join(known, ", "))
		}
	}
	checkIDs(m.SubnetIDs, "subnet", at.Field("subnetIDs"), problems)
	checkIDs(m.SecurityGroupIDs, "sg", at.Field("securityGroupIDs"), problems)
	for _, field := range m.Given() {
		if cloud.Network.VPCID == "" && (field == "subnetIDs" || field == "securityGroupIDs") {
			problems.Errorf(at.Field(field), "would not be in the new VPC; name theirs in network.vpcID")
		}
	}
}

func checkARNs(arns []string, kind string, at problem.Place, problems *problem.List) {
	for i, arn := range arns {
		checkARN(arn, kind, at.Item(i), problems)
	}
}

func checkARN(arn, kind string, at problem.Place, problems *problem.List) {
	if !arnPatterns[kind].MatchString(arn) {
		problems.Errorf(at, "%q is not the ARN of a %s", arn, kind)
	}
}

func checkStatement(statement map[string]any, at problem.Place, problems *problem.List) {
	known := []string{"Sid", "Effect", "Action", "NotAction", "Resource", "NotResource", "Condition"}
	for key := range statement {
		if !slices.Contains(known, key) {
			problems.Errorf(at.Field(key), "unknown field; %s", problem.Suggest(key, known))
		}
	}
	if effect := statement["Effect"]; effect != "Allow" && effect != "Deny" {
		problems.Errorf(at.Field("Effect"), "must be Allow or Deny")
	}
	for _, key := range []string{"Action", "Resource"} {
		exactlyOne(at, problems, []string{key, "Not" + key}, statement[key] != nil, statement["Not"+key] != nil)
	}
}
