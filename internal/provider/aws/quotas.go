package aws

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/spec"
	"slipway/internal/provider"
	"slipway/internal/provider/aws/template"
)

// quota is one of a region's limits. One with no code is fixed.
type quota struct {
	what, service, code, advice string
	fixed                       int
}

var (
	addressQuota = quota{what: "Elastic IP addresses", service: "ec2", code: "L-0263D0A3", advice: ", or set network.sharedNAT"}
	vpcQuota     = quota{what: "VPCs", service: "vpc", code: "L-F678F1CE", advice: ", or name a vpcID"}
	connectQuota = quota{what: "Instance Connect Endpoints", fixed: 5, advice: "share a VPC that has one, or set sshAccess: direct"}
)

// cpuQuotas are by family: the codes for On-Demand and for Spot Instances.
var cpuQuotas = []struct {
	family         string
	types          *regexp.Regexp
	onDemand, spot string
}{
	{"G", regexp.MustCompile(`^(g|vt)`), "L-DB2E81BA", "L-3819A6DF"},
	{"P", regexp.MustCompile(`^p\d`), "L-417A185B", "L-7212CCBC"},
	{"standard", regexp.MustCompile(`^([acdhimrtz]|i[ms])\d`), "L-1216C47A", "L-34B43A08"},
}

func cpuQuota(instanceType string, isSpot bool) (quota, bool) {
	for _, q := range cpuQuotas {
		if q.types.MatchString(instanceType) && isSpot {
			return quota{what: "vCPUs of " + q.family + " Spot Instances", service: "ec2", code: q.spot}, true
		} else if q.types.MatchString(instanceType) {
			return quota{what: "vCPUs of " + q.family + " On-Demand Instances", service: "ec2", code: q.onDemand}, true
		}
	}
	return quota{}, false
}

// demand is how much of a quota others use, and how much the cluster needs: at once, and when it has grown to its most.
type demand struct{ used, least, most int }

func (p *Provider) checkQuotas(ctx context.Context, s *survey) (findings []provider.Finding) {
	demands, err := p.cpuDemands(ctx, s)
	if err == nil && !s.stacks[template.NetworkPart].stands() {
		err = p.networkDemands(ctx, s, demands)
	}
	if err != nil {
		return []provider.Finding{warning("quotas", err)}
	}
	for _, q := range slices.SortedFunc(maps.Keys(demands), func(a, b quota) int { return strings.Compare(a.what, b.what) }) {
		findings = append(findings, p.checkQuota(ctx, q, demands[q]))
	}
	return findings
}

func (p *Provider) checkQuota(ctx context.Context, q quota, d demand) provider.Finding {
	subject, limit, advice := "the quota of "+q.what, q.fixed, q.advice
	if q.code != "" {
		out, err := p.api.quota(ctx, &servicequotas.GetServiceQuotaInput{ServiceCode: &q.service, QuotaCode: &q.code})
		if err != nil {
			return warning(subject, err)
		}
		limit, advice = int(sdk.ToFloat64(out.Quota.Value)), "raise "+q.code+" in Service Quotas"+advice
	}
	switch {
	case d.used+d.least > limit:
		return provider.Finding{Subject: subject, Err: fmt.Errorf("is %d, of which others use %d, but the cluster needs %d; %s", limit, d.used, d.least,
			advice)}
	case d.used+d.most > limit:
		return warning(subject, fmt.Errorf("is %d, of which others use %d, but the cluster may grow to %d; %s", limit, d.used, d.most, advice))
	default:
		return provider.Finding{Subject: subject}
	}
}

func (p *Provider) networkDemands(ctx context.Context, s *survey, demands map[quota]demand) error {
	if s.Spec.UsesInstanceConnect() && (s.VPC == nil || s.VPC.InstanceConnect == nil) {
		endpoints, err := p.describeConnectEndpoints(ctx, nil)
		if err != nil {
			return err
		}
		demands[connectQuota] = demand{len(endpoints), 1, 1}
	}
	if s.VPC != nil {
		return nil
	}
	input := &ec2.DescribeVpcsInput{}
	vpcs, err := all(ctx, p.api.vpcs, input, &input.NextToken, func(page *ec2.DescribeVpcsOutput) ([]types.Vpc, *string) { return page.Vpcs, page.NextToken })
	demands[vpcQuota] = demand{len(vpcs), 1, 1}
	if err != nil || s.layout.Topology != spec.NAT {
		return err
	}
	out, err := p.api.addresses(ctx, &ec2.DescribeAddressesInput{})
	if err != nil {
		return err
	}
	gateways := len(s.Zones)
	if p.cloud().Network.SharedNAT {
		gateways = 1
	}
	demands[addressQuota] = demand{len(out.Addresses), gateways, gateways}
	return nil
}

// cpuDemands goes by each pool's first instance type. What Karpenter will launch cannot be told.
func (p *Provider) cpuDemands(ctx context.Context, s *survey) (map[quota]demand, error) {
	demands := map[quota]demand{}
	for _, pool := range s.Spec.AllPools() {
		q, isKnown := cpuQuota(pool.Types()[0], pool.Spot)
		if !isKnown || pool.HasKarpenter() {
			continue
		}
		out, err := p.api.instanceTypes(ctx, &ec2.DescribeInstanceTypesInput{InstanceTypes: []types.InstanceType{types.InstanceType(pool.Types()[0])}})
		if err != nil {
			return nil, err
		}
		for _, found := range out.InstanceTypes {
			cpus, d := int(sdk.ToInt32(found.VCpuInfo.DefaultVCpus)), demands[q]
			demands[q] = demand{least: d.least + cpus*pool.Size(), most: d.most + cpus*pool.Most()}
		}
	}
	running, err := p.describeInstances(ctx, nil)
	for _, i := range running {
		q, _ := cpuQuota(string(i.InstanceType), i.InstanceLifecycle == types.InstanceLifecycleTypeSpot)
		if d, isNeeded := demands[q]; isNeeded && i.CpuOptions != nil && i.State.Name == types.InstanceStateNameRunning &&
			tagsOf(i.Tags)[awsname.UIDTag] != p.about.UID {
			d.used += int(sdk.ToInt32(i.CpuOptions.CoreCount) * sdk.ToInt32(i.CpuOptions.ThreadsPerCore))
			demands[q] = d
		}
	}
	return demands, err
}
