package template

// The properties of instances, their disks and their groups.

type launch struct {
	Image               Value `json:"ImageId"`
	InstanceType        string
	UserData            string
	BlockDeviceMappings []blockDevice
	MetadataOptions     metadataOptions
}

type blockDevice struct {
	DeviceName Value
	Ebs        ebs
}

type ebs struct {
	VolumeSize          int
	VolumeType          string
	Iops                int    `json:",omitempty"`
	Throughput          int    `json:",omitempty"`
	KMSKey              string `json:"KmsKeyId,omitempty"`
	Encrypted           bool
	DeleteOnTermination bool
}

type metadataOptions struct {
	Endpoint string `json:"HttpEndpoint"`
	Tokens   string `json:"HttpTokens"`
	Hops     int    `json:"HttpPutResponseHopLimit"`
	Tags     string `json:"InstanceMetadataTags"`
}

type instance struct {
	launch
	IamInstanceProfile              string
	NetworkInterfaces               []attachedInterface
	PropagateTagsToVolumeOnCreation bool
	Tags                            []tag
}

type attachedInterface struct {
	DeviceIndex string
	Interface   Value `json:"NetworkInterfaceId"`
}

type volume struct {
	AvailabilityZone Value
	Size             int
	VolumeType       string
	Encrypted        bool
	KMSKey           string `json:"KmsKeyId,omitempty"`
	Tags             []tag
}

type volumeAttachment struct {
	Device   string
	Instance Value `json:"InstanceId"`
	Volume   Value `json:"VolumeId"`
}

type launchTemplate struct {
	LaunchTemplateName string
	LaunchTemplateData launchData
}

type launchData struct {
	launch
	IamInstanceProfile profile
	NetworkInterfaces  []newInterface
	TagSpecifications  []tagSpecification
}

type profile struct {
	Arn  Value  `json:",omitempty"`
	Name string `json:",omitempty"`
}

type newInterface struct {
	DeviceIndex         int
	PublicAddress       bool `json:"AssociatePublicIpAddress"`
	DeleteOnTermination bool
	Groups              []Value
}

type tagSpecification struct {
	ResourceType string
	Tags         []tag
}

type group struct {
	AutoScalingGroupName string
	MinSize              string
	MaxSize              string
	VPCZoneIdentifier    []Value
	TargetGroupARNs      []string `json:",omitempty"`
	MixedInstancesPolicy mixedInstances
	Tags                 []tag
	Hooks                []lifecycleHook `json:"LifecycleHookSpecificationList,omitempty"`
	CapacityRebalance    bool            `json:",omitempty"`
}

type lifecycleHook struct {
	LifecycleHookName   string
	LifecycleTransition string
	HeartbeatTimeout    int
	DefaultResult       string
}

type mixedInstances struct {
	LaunchTemplate        mixedLaunch
	InstancesDistribution distribution
}

type mixedLaunch struct {
	LaunchTemplateSpecification launchVersion
	Overrides                   []override
}

type launchVersion struct {
	ID      Value `json:"LaunchTemplateId"`
	Version Value
}

type override struct {
	InstanceType string
}

type distribution struct {
	OnDemandAllocationStrategy          string `json:",omitempty"`
	OnDemandBaseCapacity                int    `json:",omitempty"`
	OnDemandPercentageAboveBaseCapacity int
	SpotAllocationStrategy              string `json:",omitempty"`
}

func (instance) kind() string         { return "EC2::Instance" }
func (volume) kind() string           { return "EC2::Volume" }
func (volumeAttachment) kind() string { return "EC2::VolumeAttachment" }
func (launchTemplate) kind() string   { return "EC2::LaunchTemplate" }
func (group) kind() string            { return "AutoScaling::AutoScalingGroup" }
