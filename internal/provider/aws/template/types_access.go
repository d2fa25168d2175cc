package template

// The properties of the resources of IAM and of EKS.

type role struct {
	RoleName            string
	Path                string
	Trust               document `json:"AssumeRolePolicyDocument"`
	Managed             []string `json:"ManagedPolicyArns,omitempty"`
	Policies            []policy `json:",omitempty"`
	PermissionsBoundary string   `json:",omitempty"`
}

type rolePolicy struct {
	RoleName       Value
	PolicyName     string
	PolicyDocument document
}

type oidcProvider struct {
	URL       string   `json:"Url"`
	Audiences []string `json:"ClientIdList"`
}

type policy struct {
	PolicyName     string
	PolicyDocument document
}

type document struct {
	Version   string
	Statement any
}

type statement struct {
	Sid       string `json:",omitempty"`
	Effect    string
	Principal map[string]Value `json:",omitempty"`
	Action    []string
	Resource  []Value                        `json:",omitempty"`
	Condition map[string]map[string][]string `json:",omitempty"`
}

type instanceProfile struct {
	InstanceProfileName string
	Path                string
	Roles               []Value
}

type eksCluster struct {
	Name                    string
	Version                 string
	RoleArn                 Value
	ResourcesVpcConfig      eksNetwork
	KubernetesNetworkConfig eksServices
	AccessConfig            eksAccess
	Logging                 *eksLogging     `json:",omitempty"`
	EncryptionConfig        []eksEncryption `json:",omitempty"`
}

type eksLogging struct {
	ClusterLogging struct{ EnabledTypes []eksLog }
}

type eksLog struct {
	Type string
}

type eksEncryption struct {
	Provider  struct{ KeyArn string }
	Resources []string
}

type eksNetwork struct {
	Subnets               []Value `json:"SubnetIds"`
	Groups                []Value `json:"SecurityGroupIds"`
	EndpointPrivateAccess bool
	EndpointPublicAccess  bool
	PublicAccessCidrs     []string `json:",omitempty"`
}

type eksServices struct {
	Range string `json:"ServiceIpv4Cidr"`
}

type eksAccess struct {
	AuthenticationMode                      string
	BootstrapClusterCreatorAdminPermissions bool
}

type accessEntry struct {
	ClusterName      string
	PrincipalArn     Value
	Type             string
	Username         string         `json:",omitempty"`
	KubernetesGroups []string       `json:",omitempty"`
	AccessPolicies   []accessPolicy `json:",omitempty"`
}

type accessPolicy struct {
	PolicyArn   string
	AccessScope accessScope
}

type accessScope struct {
	Type string
}

type addon struct {
	ClusterName         string
	AddonName           string
	ResolveConflicts    string
	AddonVersion        Value  `json:",omitempty"`
	ConfigurationValues string `json:",omitempty"`
	PreserveOnDelete    bool   `json:",omitempty"`
}

type podIdentity struct {
	ClusterName    string
	Namespace      string
	ServiceAccount string
	RoleArn        Value
}

func (role) kind() string            { return "IAM::Role" }
func (instanceProfile) kind() string { return "IAM::InstanceProfile" }
func (rolePolicy) kind() string      { return "IAM::RolePolicy" }
func (oidcProvider) kind() string    { return "IAM::OIDCProvider" }
func (eksCluster) kind() string      { return "EKS::Cluster" }
func (accessEntry) kind() string     { return "EKS::AccessEntry" }
func (addon) kind() string           { return "EKS::Addon" }
func (podIdentity) kind() string     { return "EKS::PodIdentityAssociation" }
