package template

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"slipway/internal/config/iam"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
)

// Outputs of an EKS cluster's stack.
const (
	EndpointOutput = "Endpoint"
	// ZonesOutput lists, between spaces, the zones of its subnets.
	ZonesOutput = "Zones"
	caOutput    = "CertificateAuthority"
)

const eksName = "Cluster"

// CA returns an EKS cluster's, as PEM, from its stack's outputs.
func CA(outputs map[string]string) []byte {
	ca, err := base64.StdEncoding.DecodeString(outputs[caOutput])
	if err != nil || len(ca) == 0 {
		return nil
	}
	return ca
}

func (c *Cluster) eks() *Template {
	t, plane := c.newTemplate("The EKS control plane"), c.Spec.ControlPlane.Machines
	r := c.newRole(c.roleName(revision.ControlPlanePool), trust("eks.amazonaws.com", "sts:AssumeRole", "sts:TagSession"))
	r.Managed = []string{c.managed("AmazonEKSClusterPolicy")}
	t.add("Role", r)
	network := eksNetwork{Subnets: t.subnets(c.SubnetsOf(plane)), Groups: []Value{c.from(t, NetworkPart, planeGroup)}, EndpointPrivateAccess: true}
	for _, id := range sortedSet(plane.SecurityGroupIDs) {
		network.Groups = append(network.Groups, id)
	}
	if !c.Spec.IsPrivate() {
		network.EndpointPublicAccess, network.PublicAccessCidrs = true, slices.DeleteFunc(c.apiAccess(), spec.IsPrivateRange)
	}
	cluster := eksCluster{Name: c.name(), Version: fmt.Sprint("1.", c.Needs.Kubernetes.Minor), RoleArn: attribute("Role", "Arn"), ResourcesVpcConfig: network,
		KubernetesNetworkConfig: eksServices{c.Spec.Kubernetes.ServiceCIDR}, AccessConfig: eksAccess{"API_AND_CONFIG_MAP", true}}
	if logs := sortedSet(c.Spec.ControlPlane.Logs); logs != nil {
		cluster.Logging = &eksLogging{}
		for _, name := range logs {
			cluster.Logging.ClusterLogging.EnabledTypes = append(cluster.Logging.ClusterLogging.EnabledTypes, eksLog{name})
		}
	}
	if plane.KMSKey != "" {
		cluster.EncryptionConfig = []eksEncryption{{Resources: []string{"secrets"}}}
		cluster.EncryptionConfig[0].Provider.KeyArn = plane.KMSKey
	}
	t.add(eksName, cluster)
	t.output(EndpointOutput, attribute(eksName, "Endpoint"))
	t.output(caOutput, attribute(eksName, "CertificateAuthorityData"))
	if zones := strings.Join(ZonesOf(c.SubnetsOf(plane)), " "); zones != "" {
		t.output(ZonesOutput, zones)
	}
	return t
}

// Mappings returns those that become access entries, and that of the creator,
// which cannot: EKS has given the creator an entry already.
func (c *Cluster) Mappings() (entries []spec.IdentityMapping, creator *spec.IdentityMapping) {
	if c.Spec.Authentication.AWS == nil {
		return nil, nil
	}
	for _, m := range c.Spec.Authentication.AWS.IdentityMappings {
		switch {
		case m.Backend != iam.AccessEntries:
		case strings.EqualFold(m.ARN, c.Creator):
			creator = &m
		default:
			entries = append(entries, m)
		}
	}
	return entries, creator
}

func (c *Cluster) addAccessEntries(t *Template) {
	const masters = "system:masters"
	entries, _ := c.Mappings()
	for _, m := range entries {
		principal := cmp.Or(m.Principal, m.ARN)
		entry := accessEntry{ClusterName: c.name(), PrincipalArn: principal, Type: "STANDARD", Username: m.Username,
			KubernetesGroups: slices.DeleteFunc(sortedSet(m.Groups), func(group string) bool { return group == masters })}
		if slices.Contains(m.Groups, masters) {
			entry.AccessPolicies = []accessPolicy{{c.arn("eks", "", "aws", "cluster-access-policy/AmazonEKSClusterAdminPolicy"), accessScope{"cluster"}}}
		}
		t.add("Entry"+logicalName(m.ARN[strings.LastIndexAny(m.ARN, ":/")+1:])+revision.Hash(principal)[:8], entry)
	}
}
