package template

// The properties of the resources of a VPC and of a load balancer.

type vpc struct {
	CidrBlock string
	Support   bool `json:"EnableDnsSupport"`
	Hostnames bool `json:"EnableDnsHostnames"`
	Tags      []tag
}

type subnet struct {
	VPC              Value `json:"VpcId"`
	AvailabilityZone string
	CidrBlock        string
	GivesAddresses   bool `json:"MapPublicIpOnLaunch"`
	Tags             []tag
}

type internetGateway struct {
	Tags []tag
}

type gatewayAttachment struct {
	VPC     Value `json:"VpcId"`
	Gateway Value `json:"InternetGatewayId"`
}

type routeTable struct {
	VPC  Value `json:"VpcId"`
	Tags []tag
}

type route struct {
	Table                Value `json:"RouteTableId"`
	DestinationCidrBlock string
	Gateway              Value `json:"GatewayId,omitempty"`
	NAT                  Value `json:"NatGatewayId,omitempty"`
}

type routeAssociation struct {
	Subnet Value `json:"SubnetId"`
	Table  Value `json:"RouteTableId"`
}

type elasticIP struct {
	Domain string
	Tags   []tag
}

type natGateway struct {
	Allocation Value `json:"AllocationId"`
	Subnet     Value `json:"SubnetId"`
	Tags       []tag
}

type endpoint struct {
	VPC             Value `json:"VpcId"`
	ServiceName     string
	VpcEndpointType string
	PrivateDNS      bool    `json:"PrivateDnsEnabled,omitempty"`
	Tables          []Value `json:"RouteTableIds,omitempty"`
	Subnets         []Value `json:"SubnetIds,omitempty"`
	Groups          []Value `json:"SecurityGroupIds,omitempty"`
	Tags            []tag
}

type connectEndpoint struct {
	Subnet           Value   `json:"SubnetId"`
	Groups           []Value `json:"SecurityGroupIds"`
	PreserveClientIP bool    `json:"PreserveClientIp"`
	Tags             []tag
}

type securityGroup struct {
	GroupDescription string
	VPC              Value `json:"VpcId"`
	Tags             []tag
}

type ingress struct {
	Group    Value  `json:"GroupId"`
	Protocol string `json:"IpProtocol"`
	FromPort int    `json:",omitempty"`
	ToPort   int    `json:",omitempty"`
	Range    string `json:"CidrIp,omitempty"`
	Source   Value  `json:"SourceSecurityGroupId,omitempty"`
}

type networkInterface struct {
	Subnet   Value `json:"SubnetId"`
	GroupSet []Value
	Tags     []tag
}

type loadBalancer struct {
	Type                   string
	Scheme                 string
	Subnets                []Value
	SecurityGroups         []Value
	LoadBalancerAttributes []tag
	Tags                   []tag
}

type targetGroup struct {
	VPC                        Value `json:"VpcId"`
	TargetType                 string
	Protocol                   string
	Port                       int
	HealthCheckProtocol        string
	HealthCheckIntervalSeconds int
	HealthCheckTimeoutSeconds  int
	HealthyThresholdCount      int
	UnhealthyThresholdCount    int
	TargetGroupAttributes      []tag
	Targets                    []target
	Tags                       []tag
}

type target struct {
	Address Value `json:"Id"`
	Port    int
}

type listener struct {
	LoadBalancerArn Value
	Protocol        string
	Port            int
	DefaultActions  []action
}

type action struct {
	Type           string
	TargetGroupArn Value
}

func (vpc) kind() string               { return "EC2::VPC" }
func (subnet) kind() string            { return "EC2::Subnet" }
func (internetGateway) kind() string   { return "EC2::InternetGateway" }
func (gatewayAttachment) kind() string { return "EC2::VPCGatewayAttachment" }
func (routeTable) kind() string        { return "EC2::RouteTable" }
func (route) kind() string             { return "EC2::Route" }
func (routeAssociation) kind() string  { return "EC2::SubnetRouteTableAssociation" }
func (elasticIP) kind() string         { return "EC2::EIP" }
func (natGateway) kind() string        { return "EC2::NatGateway" }
func (endpoint) kind() string          { return "EC2::VPCEndpoint" }
func (connectEndpoint) kind() string   { return "EC2::InstanceConnectEndpoint" }
func (securityGroup) kind() string     { return "EC2::SecurityGroup" }
func (ingress) kind() string           { return "EC2::SecurityGroupIngress" }
func (networkInterface) kind() string  { return "EC2::NetworkInterface" }
func (loadBalancer) kind() string      { return "ElasticLoadBalancingV2::LoadBalancer" }
func (targetGroup) kind() string       { return "ElasticLoadBalancingV2::TargetGroup" }
func (listener) kind() string          { return "ElasticLoadBalancingV2::Listener" }
