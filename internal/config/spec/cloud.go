package spec

import (
	"cmp"
	"strings"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/node/versions"
)

// checkCloud holds the fields that are for aws and eks against the provider.
func (s *ClusterSpec) checkCloud(problems *problem.List) {
	for _, pool := range s.Pools {
		s.checkGroupFields(pool, problems)
	}
	if s.ControlPlane.Logs != nil && s.Provider.EKS == nil {
		problems.Errorf(s.ControlPlane.At.Field("logs"), "is for the eks provider; elsewhere, give apiServer an audit policy, and read slipway logs")
	}
	cloud := s.Provider.Cloud()
	if cloud == nil {
		s.refuseCloudFields(problems)
		return
	}
	s.Autoscaler.check(problems)
	s.checkMachines(problems)
	s.checkWorkloadRoles(problems)
	if cloud.Network.VPCID == "" && (cloud.Bastion != nil || (s.IsPrivate() && cloud.SSHAccess == DirectSSH)) {
		problems.Warnf(cloud.Network.At, "is a new VPC, into which no route or bastion leads until you make one; use sshAccess: instanceConnect, or name a vpcID")
	}
	if cloud.Network.Topology == Isolated && s.Registry.URL == "" {
		problems.Errorf(cloud.Network.At.Field("topology"), "isolated nodes reach no public registry; set registry.url, and fill it with slipway images mirror")
	}
	if s.Provider.EKS != nil {
		s.checkEKS(problems)
	}
}

func (s *ClusterSpec) checkMachines(problems *problem.List) {
	plane := &s.ControlPlane
	plane.Machines.check(plane.At, s.Provider, problems)
	if plane.Spot {
		problems.Errorf(plane.At.Field("spot"), "would let AWS take etcd's machines away; use it for pools only")
	}
	if plane.DiskThroughput != nil && s.Provider.AWS != nil {
		problems.Errorf(plane.At.Field("diskThroughput"), "cannot be given to an instance that CloudFormation makes; use it for pools only")
	}
	for i := range s.Pools {
		pool := &s.Pools[i]
		pool.Machines.check(pool.At, s.Provider, problems)
		if pool.HasKarpenter() {
			pool.checkKarpenter(problems)
		}
	}
	owners := map[string]string{}
	for _, pool := range s.AllPools() {
		if other, isTaken := owners[pool.InstanceProfile]; isTaken && pool.InstanceProfile != "" {
			problems.Errorf(pool.At.Field("instanceProfile"), "is also that of %s, and each would read the other's secrets; give each pool its own", other)
		}
		owners[pool.InstanceProfile] = pool.Name
	}
}

// The stock images of EKS.
const (
	AmazonLinux    = "al2023"
	AmazonLinuxGPU = "al2023-nvidia"
)

// ImageOf returns the stock system of a pool's machines, or an AMI's id.
func (s *ClusterSpec) ImageOf(pool Pool) string {
	if pool.Image == "" && s.Provider.EKS != nil && pool.HasGPU() && s.HasProductionDefaults() {
		return AmazonLinuxGPU
	}
	return cmp.Or(pool.Image, s.Provider.Systems()[0])
}

// ImageKey is the id of a pool's AMI, or the parameter that names its system's newest.
func (s *ClusterSpec) ImageKey(pool Pool, kubernetes versions.Kubernetes) string {
	if strings.HasPrefix(pool.Image, "ami-") {
		return pool.Image
	}
	return awsname.ImageParameter(s.ImageOf(pool), pool.Arch(), kubernetes)
}

func (s *ClusterSpec) refuseCloudFields(problems *problem.List) {
	refuse := func(at problem.Place, advice string) {
		problems.Errorf(at, "is for the aws and eks providers%s", advice)
	}
	for _, pool := range s.AllPools() {
		for _, field := range pool.Given() {
			refuse(pool.At.Field(field), "")
		}
		if pool.Max != nil {
			refuse(pool.At.Field("max"), "; "+s.Provider.Name()+" pools have a fixed size")
		}
		if pool.HasKarpenter() {
			refuse(pool.At.Field("karpenter"), "")
		}
	}
	if s.WorkloadRoles != nil {
		refuse(s.At.Field("workloadRoles"), "")
	}
	if s.Platform.Karpenter != nil {
		refuse(s.Platform.At.Field("karpenter"), "")
	}
	if a := s.Autoscaler; (a.Enabled != nil && *a.Enabled) || a.Registry+a.Image != "" || a.Args != nil {
		refuse(a.At, "")
	}
	if endpoint := s.ControlPlane.Endpoint; endpoint.Internal {
		refuse(endpoint.At.Field("internal"), "")
	}
}
