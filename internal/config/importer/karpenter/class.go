package karpenter

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"slipway/internal/config/importer/draft"
	"slipway/internal/config/importer/source"
	"slipway/internal/config/importer/userdata"
)

// class is an EC2NodeClass, which many pools may share.
type class struct {
	doc, spec *source.Field
	family    string
	userData  []userdata.Piece
	isUsed    bool
}

func newClass(doc, spec *source.Field) *class {
	c := &class{doc: doc, spec: spec, family: strings.ToLower(spec.Get("amiFamily").Text())}
	spec.Get("amiFamily").CarryIf("AL2023")
	for _, name := range []string{"subnetSelector", "securityGroupSelector"} {
		selectors := []*source.Field{spec.Get(name)}
		for _, term := range spec.Get(name + "Terms").Items() {
			selectors = append(selectors, term.Get("tags"))
		}
		for _, selector := range selectors {
			selector.Key("karpenter.sh/discovery").Because(source.Moot) // It finds the old cluster's own.
		}
	}
	for _, term := range spec.Get("amiSelectorTerms").Items() {
		if alias := term.Get("alias"); alias != nil {
			c.family, _, _ = strings.Cut(strings.ToLower(alias.Text()), "@")
			alias.CarryIf("al2023@latest")
		}
	}
	if c.family == "bottlerocket" {
		spec.Get("userData").Because("Bottlerocket's settings mean nothing to other systems; see kubelet, sysctls and files")
	} else if !c.refuseWindows() {
		c.userData = userdata.Split(spec.Get("userData"))
	}
	spec.Explain(source.Reasons{
		"amiFamily amiSelectorTerms amiSelector": "nodes get Slipway's stock image; for another, put its AMI id in image",
		"role instanceProfile":                   "Slipway makes each pool's role; give it any further rights of the old one under the pool's iam",
		"subnetSelectorTerms subnetSelector securityGroupSelectorTerms securityGroupSelector": "" +
			"nodes get the new cluster's subnets and security group; name others by id",
		"metadataOptions detailedMonitoring": source.Moot,
		"blockDeviceMappings":                "a node has one encrypted disk",
		"instanceStorePolicy":                source.Needed("nodes do not put their pods' data on instance stores; size the disk with diskGiB"),
	})
	return c
}

func (c *class) refuseWindows() bool {
	if !strings.HasPrefix(c.family, "windows") {
		return false
	}
	c.doc.Refuse(noWindows)
	return true
}

func (c *class) addTo(d *draft.Draft, pool *draft.Node) {
	c.doc.Get("metadata.name").Carry()
	for _, term := range c.spec.Get("subnetSelectorTerms").Items() {
		pool.Add("subnetIDs", d.ID("subnet", term.Get("id")))
	}
	for _, term := range c.spec.Get("securityGroupSelectorTerms").Items() {
		pool.Add("securityGroupIDs", draft.Text(term.Get("id")))
	}
	if terms := c.spec.Get("amiSelectorTerms").Items(); len(terms) == 1 && c.family == "al2023" && d.Provider == "eks" {
		pool.Set("image", draft.Text(terms[0].Get("id")).Noted("check that this AMI is for the cluster's version"))
	}
	d.Tags(pool, c.spec.Get("tags"))
	// Before v1, Karpenter let pods reach the metadata.
	usual := 2
	if strings.HasSuffix(c.doc.Get("apiVersion").Text(), "/v1") {
		usual = 1
	}
	if hops := c.spec.Get("metadataOptions.httpPutResponseHopLimit"); hops.Int(usual) > 1 {
		pool.PodsUseNodeRole(hops)
	}
	c.addDisk(pool)
	for _, piece := range c.userData {
		piece.AddTo(pool)
	}
	pool.Kubelet(c.spec.Get("kubelet")) // Karpenter lets it win over user data.
}

var sizePattern = regexp.MustCompile(`^\d{1,15}(\.\d{1,3})?([MGT]i?)?$`)

// addDisk takes the one that holds the containers: the root volume, which on Bottlerocket is the second.
func (c *class) addDisk(pool *draft.Node) {
	devices := c.spec.Get("blockDeviceMappings").Items()
	if len(devices) == 0 {
		return
	}
	device := devices[0]
	if i := slices.IndexFunc(devices, func(device *source.Field) bool { return device.Get("rootVolume").True() }); i >= 0 {
		device = devices[i]
	} else if c.family == "bottlerocket" {
		device = devices[len(devices)-1]
	}
	if size := device.Get("ebs.volumeSize"); size != nil {
		const gib = 1 << 30
		if !sizePattern.MatchString(size.Text()) {
			size.Errorf("is no size; write one like 100Gi")
			return
		}
		quantity := resource.MustParse(size.Text())
		pool.Set("diskGiB", int((quantity.Value()+gib-1)/gib), size, device.Get("deviceName"), device.Get("rootVolume"))
	}
	pool.Set("diskType", draft.Text(device.Get("ebs.volumeType")))
	pool.Set("diskIOPS", draft.Number(device.Get("ebs.iops")))
	pool.Set("diskThroughput", draft.Number(device.Get("ebs.throughput")))
	pool.Set("kmsKey", draft.Text(device.Get("ebs.kmsKeyID")))
	device.Get("ebs.encrypted").Carry()
	device.Get("ebs.deleteOnTermination").CarryIf("true")
}
