// Package karpenter reads NodePools and EC2NodeClasses, and the Provisioners and AWSNodeTemplates before them.
package karpenter

import (
	"cmp"
	"slices"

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
			pool.Set("karpenter", true)
		}
	}
}

func newPool(d *draft.Draft, doc *source.Field) *draft.Node {
	pool := d.NewPool(doc.Get("metadata.name").Text(), doc.Get("metadata.name"))
	d.Platform().Set("karpenter", true)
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
	requirements := spec.Get("requirements").Items()
	if (c != nil && c.refuseWindows()) || slices.ContainsFunc(requirements, func(r *source.Field) bool { return only(r, "windows") }) {
		doc.Refuse(noWindows)
		return
	}
	pool := newPool(d, doc)
	for _, requirement := range requirements {
		require(pool, requirement)
	}
	settings(pool, doc.Get("spec"))
	pool.Switch("karpenter")
	pool.SetEach("labels", doc.Get("spec.template.metadata.labels", "spec.labels"))
	pool.KubeletSetting("taints", spec.Get("taints"))
	pool.Kubelet(spec.Get("kubelet", "kubeletConfiguration"))
	if c != nil {
		c.addTo(d, pool)
	}
	if i := slices.IndexFunc(requirements, wantsGPU); i >= 0 && d.Provider == "eks" && pool.Get("instanceTypes") == nil {
		pool.Default("image", draft.Of("al2023-nvidia").Noted("the pool asks for GPUs, so it gets NVIDIA's image"))
	}
	doc.Get("spec").Explain(source.Reasons{
		"weight": "Karpenter is told no order among the pools",
		"template.spec.startupTaints startupTaints": "a pool has only taints that stay",
	})
}

var noWindows = source.Needed("Slipway has no Windows nodes")
