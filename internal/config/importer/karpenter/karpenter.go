// Package karpenter reads NodePools and EC2NodeClasses, and the Provisioners and AWSNodeTemplates before them.
package karpenter

import (
	"cmp"
	"slices"
	"strings"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
)

// Knows reports whether a document is one of those.
func Knows(doc *source.Field) bool {
	return doc.Get("kind").Is("NodePool", "Provisioner", "EC2NodeClass", "AWSNodeTemplate") && doc.InGroup("karpenter.sh", "karpenter.k8s.aws")
}

// Read adds a pool for each NodePool, and for each class that none of them names.
func Read(d *draft.Draft, docs []*source.Field) {
	d.Provider = cmp.Or(d.Provider, "eks")
	var classes []*class
	for _, doc := range docs {
		if doc.Get("kind").Is("EC2NodeClass", "AWSNodeTemplate") {
			classes = append(classes, newClass(doc, doc.Get("spec")))
		}
	}
	for _, doc := range docs {
		if d.Provider == "ssh" {
			doc.Refuse("Karpenter needs a cluster on AWS")
		} else if doc.Get("kind").Is("NodePool", "Provisioner") {
			readPool(d, doc, classes)
		}
	}
	for _, c := range classes {
		if !c.isUsed && d.Provider != "ssh" && !c.refuseWindows() {
			pool := newPool(d, c.doc)
			c.addTo(d, pool)
			chooseTypes(pool, nil)
		}
	}
}

func newPool(d *draft.Draft, doc *source.Field) *draft.Node {
	pool := d.NewPool(doc.Get("metadata.name").Text(), doc.Get("metadata.name"))
	pool.Set("karpenter", true)
	return pool
}

func readPool(d *draft.Draft, doc *source.Field, classes []*class) {
	spec := doc.Get("spec.template.spec", "spec")
	ref := spec.Get("nodeClassRef", "providerRef")
	var c *class
	if i := slices.IndexFunc(classes, func(c *class) bool { return c.doc.Get("metadata.name").Text() == ref.Get("name").Text() }); i >= 0 {
		c = classes[i]
		c.isUsed = true
		ref.Carry()
	} else if inline := spec.Get("provider"); inline != nil {
		c = newClass(inline, inline)
	}
	ref.Because("the input has no class of that name; import it along with this file")
	spec.Get("requirements").Because("write it under the pool's karpenter.requirements")
	requirements := map[string]*source.Field{}
	for _, requirement := range spec.Get("requirements").Items() {
		if requirement.Get("operator").Is("In") && len(requirement.Get("values").Items()) > 0 {
			requirements[strings.ToLower(requirement.Get("key").Text())] = requirement
		}
	}
	if (c != nil && c.refuseWindows()) || only(requirements["kubernetes.io/os"], "windows") {
		doc.Refuse(noWindows)
		return
	}
	pool := newPool(d, doc)
	require(pool, requirements)
	pool.SetEach("labels", doc.Get("spec.template.metadata.labels", "spec.labels"))
	pool.KubeletSetting("taints", spec.Get("taints"))
	pool.Kubelet(spec.Get("kubelet", "kubeletConfiguration"))
	if c != nil {
		c.addTo(d, pool)
	}
	pool.Set("max", draft.Number(doc.Get("spec.limits.nodes")))
	doc.Get("spec").Explain(source.Reasons{
		"limits": "write them under the pool's karpenter.limits",
		"disruption consolidation ttlSecondsAfterEmpty ttlSecondsUntilExpired template.spec.expireAfter": "write it under the pool's karpenter, in disruption or expireAfter",
	})
}

const noWindows = "Slipway has no Windows nodes"

func only(requirement *source.Field, value string) bool {
	values := requirement.Get("values").Items()
	return len(values) == 1 && values[0].Is(value)
}

// parts returns all of a requirement that a list of values can stand for.
func parts(requirement *source.Field) []*source.Field {
	return []*source.Field{requirement.Get("key"), requirement.Get("operator"), requirement.Get("values")}
}

func require(pool *draft.Node, requirements map[string]*source.Field) {
	for key, field := range map[string]string{"node.kubernetes.io/instance-type": "instanceTypes", "topology.kubernetes.io/zone": "zones"} {
		pool.AddEach(field, requirements[key].Get("values"))
		requirements[key].Get("key").Carry()
		requirements[key].Get("operator").Carry()
	}
	if system := requirements["kubernetes.io/os"]; only(system, "linux") {
		system.Carry()
	}
	switch capacity := requirements["karpenter.sh/capacity-type"]; {
	case only(capacity, "on-demand"):
		capacity.Carry()
	case only(capacity, "spot"):
		pool.Set("spot", true, parts(capacity)...)
	case slices.Contains(capacity.Get("values").Texts(), "spot"):
		pool.Set("spot", draft.Of(true, parts(capacity)...).Noted("the pool is spot, as it cannot be of several capacity types"))
	}
	chooseTypes(pool, requirements["kubernetes.io/arch"])
}

func chooseTypes(pool *draft.Node, arch *source.Field) {
	if pool.Get("instanceTypes") != nil {
		arch.Because("the instance types decide it")
		return
	}
	types := draft.Of([]string{"m6i.large"})
	if only(arch, "arm64") {
		types = draft.Of([]string{"m6g.large"})
	}
	if only(arch, "arm64") || only(arch, "amd64") {
		arch.Carry()
	}
	pool.Set("instanceTypes", types.Todo("a placeholder; list the types that Karpenter may choose from"))
}
