package karpenter

import (
	"regexp"
	"slices"
	"strings"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
	"slipway/internal/config/spec"
)

const capacityLabel = "karpenter.sh/capacity-type"

// require turns a requirement into a field of the pool where one says the same, and else passes it through.
func require(pool *draft.Node, requirement *source.Field) {
	key, values := requirement.Get("key"), requirement.Get("values")
	isList := requirement.Get("operator").Is("In") && len(values.Items()) > 0 && requirement.Get("minValues") == nil
	switch {
	case isList && key.Is("node.kubernetes.io/instance-type"):
		pool.AddEach("instanceTypes", values)
	case isList && key.Is("topology.kubernetes.io/zone"):
		pool.AddEach("zones", values)
	case isList && key.Is(capacityLabel) && only(requirement, "spot"):
		pool.Set("spot", true, values)
	case isList && (only(requirement, "on-demand") || (key.Is("kubernetes.io/os") && only(requirement, "linux")) ||
		(key.Is(spec.ArchLabel) && only(requirement, "amd64"))):
		values.Carry()
	case key.Is(spec.ArchLabel) && !only(requirement, "arm64"):
		requirement.Because("a pool has one architecture, which is amd64 unless its instance types say otherwise; for the other, add a pool")
		return
	default:
		pool.At("karpenter").Add("requirements", requirement)
		return
	}
	key.Carry()
	requirement.Get("operator").Carry()
}

func only(requirement *source.Field, value string) bool {
	values := requirement.Get("values").Items()
	return len(values) == 1 && values[0].Is(value) && requirement.Get("operator").Is("In")
}

var gpuFamily = regexp.MustCompile(`^[gp](\d[a-z0-9-]*)?$`)

// wantsGPU is for requirements that name no type, from which Slipway would choose the image by itself.
func wantsGPU(requirement *source.Field) bool {
	key, values := requirement.Get("key").Text(), requirement.Get("values").Texts()
	switch {
	case !requirement.Get("operator").Is("In", "Gt", "Gte", "Exists"):
		return false
	case strings.HasSuffix(key, "/instance-family") || strings.HasSuffix(key, "/instance-category"):
		return len(values) > 0 && !slices.ContainsFunc(values, func(value string) bool { return !gpuFamily.MatchString(value) })
	default:
		return strings.Contains(key, "/instance-gpu-") && !slices.Contains(values, "amd")
	}
}

// settings reads the limits and the disruption of a NodePool, in any of its versions.
func settings(pool *draft.Node, spec *source.Field) {
	karpenter := pool.At("karpenter")
	for _, limit := range spec.Get("limits.resources", "limits").Entries() {
		if limit.Name() == "nodes" {
			pool.Set("max", draft.Number(limit))
		} else {
			karpenter.At("limits").Set(limit.Name(), limit)
		}
	}
	karpenter.Set("expireAfter", draft.Text(spec.Get("template.spec.expireAfter", "disruption.expireAfter")))
	disruption := karpenter.At("disruption")
	for _, entry := range spec.Get("disruption").Entries() {
		switch {
		case entry.Is("WhenUnderutilized"):
			disruption.Set(entry.Name(), "WhenEmptyOrUnderutilized", entry)
		case entry.Name() != "expireAfter":
			disruption.Set(entry.Name(), entry)
		}
	}
	if spec.Get("template") == nil {
		provisioner(karpenter, spec)
	}
}

// provisioner keeps its defaults: a node neither expires nor is consolidated unless that is asked for.
func provisioner(karpenter *draft.Node, spec *source.Field) {
	seconds := func(f *source.Field) *draft.Node {
		if f == nil {
			return draft.Of("Never")
		}
		return draft.Of(f.Text()+"s", f)
	}
	karpenter.Set("expireAfter", seconds(spec.Get("ttlSecondsUntilExpired")))
	if consolidates := spec.Get("consolidation.enabled"); consolidates.True() {
		karpenter.At("disruption").Set("consolidationPolicy", "WhenEmptyOrUnderutilized", consolidates)
		return
	}
	spec.Get("consolidation.enabled").Carry()
	karpenter.Set("disruption", draft.Map{"consolidationPolicy": "WhenEmpty", "consolidateAfter": seconds(spec.Get("ttlSecondsAfterEmpty"))})
}
