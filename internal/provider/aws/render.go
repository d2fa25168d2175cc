package aws

import (
	"slices"

	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/config/userdata"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
)

// Render returns the templates as YAML, by file name, without asking AWS.
// What only AWS knows is a parameter, or else has a stand-in.
func Render(cluster *spec.Cluster, needs provider.Needs) (map[string][]byte, error) {
	c := &template.Cluster{Cluster: cluster, Needs: needs}
	if cluster.Spec.Provider.Cloud().Network.VPCID == "" {
		c.Zones = likelyZones(&cluster.Spec)
	} else {
		c.VPC = &template.VPC{Ranges: []string{"10.0.0.0/8"}}
	}
	files := map[string][]byte{}
	add := func(part string, t *template.Template) {
		files[template.StackName(cluster.Metadata.Name, part)+".yaml"] = t.YAML()
	}
	var problems problem.List
	for _, pool := range cluster.Spec.Pools {
		c.CheckTags(pool, &problems)
	}
	for _, part := range c.Parts() {
		t, err := c.Build(part)
		if err != nil {
			return nil, err
		}
		add(part, t)
	}
	if cluster.Spec.Provider.EKS != nil {
		return files, problems.Err()
	}
	pool := cluster.Spec.AllPools()[0]
	for member := 1; member <= pool.Size(); member++ {
		t, err := c.Machine(member, pool.Types()[0], userdata.ForEC2(needs.Pools[pool.Name].Parts), needs.Pools[pool.Name].Shape)
		if err != nil {
			return nil, err
		}
		add(template.MachinePart(member), t)
		add(template.EtcdPart(member), c.Etcd(member))
	}
	return files, problems.Err()
}

// likelyZones stands in for the region's first three, and has those that pools name.
func likelyZones(s *spec.ClusterSpec) []string {
	cloud := s.Provider.Cloud()
	if len(cloud.Network.Zones) > 0 {
		return cloud.Network.Zones
	}
	zones := append([]string{cloud.Region + "a", cloud.Region + "b", cloud.Region + "c"}, s.ControlPlane.Zones...)
	for _, pool := range s.Pools {
		zones = append(zones, pool.Zones...)
	}
	return slices.Compact(slices.Sorted(slices.Values(zones)))
}
