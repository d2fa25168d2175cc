// Package draft is the spec that an import builds up, and the steps that are the
// same for every source: secrets out, placeholders in, checking, and writing.
package draft

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"slipway/internal/config/importer/source"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// Draft is a Cluster in the making.
type Draft struct {
	// Spec is the Cluster's spec.
	Spec *Node
	// Provider is aws, eks or ssh, or empty while the sources name no machines.
	Provider string
	// Autoscales is set once the source shows that an autoscaler runs. HasOtherVersion, if the spec has another minor than the source.
	Autoscales, HasOtherVersion bool

	root     *Node
	cloud    *Node
	snippets []*Node
	// supplied holds what each key of the placeholder Secret stands for.
	supplied map[string]string
	// blanks are the ids that have a placeholder.
	blanks []string
	// first is the document at which notes stand that are about no field.
	first, cluster *source.Field
}

// New starts an empty draft.
func New(first *source.Field) *Draft {
	root := Of(Map{"apiVersion": apiVersion, "kind": "Cluster"})
	return &Draft{Spec: root.At("spec"), root: root, cloud: Of(Map{}), supplied: map[string]string{}, first: first}
}

const apiVersion = "slipway/v1"

// Claim says that a document describes the whole cluster, which only one may.
func (d *Draft) Claim(doc *source.Field) {
	if d.cluster != nil {
		doc.Errorf("a second cluster; the first is at %s, and one import takes one", d.cluster.At)
	}
	d.first, d.cluster = doc, doc
}

// Cloud returns the fields of the aws or eks provider.
func (d *Draft) Cloud() *Node { return d.cloud }

// ControlPlane returns spec.controlPlane, which has a pool's fields too.
func (d *Draft) ControlPlane() *Node { return d.Spec.At("controlPlane") }

// Pools returns the worker pools.
func (d *Draft) Pools() []*Node { return d.Spec.Get("pools").Items() }

// NewPool adds a pool, under the nearest name to the source's that is valid and free.
func (d *Draft) NewPool(wanted string, from *source.Field) *Node {
	name := Free(cmp.Or(shortName(wanted, 27), "workers"), func(name string) bool {
		return name == revision.ControlPlanePool || slices.ContainsFunc(d.Pools(), func(p *Node) bool { return p.Get("name").String() == name })
	})
	pool := Of(Map{"name": Of(name, from)})
	if from != nil && name != wanted {
		pool.Get("name").Noted("the pool is named " + name + ", since a name is short, in lower case, and used once")
	}
	d.Spec.Add("pools", pool)
	return pool
}

var versionPattern = regexp.MustCompile(`^[vV]?1\.(\d{1,3})(\.\d{1,3})?\b`)

// Version sets the Kubernetes version to the supported one nearest to text. It returns the minor of text; 0 if that has none.
func (d *Draft) Version(text string, f *source.Field) int {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		f.Because("it names no version like 1.34, so the cluster gets the newest")
		return 0
	}
	minor := Of(match[1]).Int()
	version := Of("1."+match[1]+match[2], f)
	if nearest := min(max(minor, versions.OldestMinor), versions.NewestMinor); nearest != minor {
		d.HasOtherVersion = true
		change := "raised from 1.%d to 1.%d, the oldest that Slipway runs"
		if nearest < minor {
			change = "lowered from 1.%d to 1.%d, the newest that Slipway runs"
		}
		version = Of(fmt.Sprintf("1.%d", nearest), f).Noted(fmt.Sprintf(change, minor, nearest))
	}
	d.Spec.At("kubernetes").Set("version", version)
	return minor
}

// Mirror adds an address to pull a registry's images from.
func (d *Draft) Mirror(host string, address *Node) {
	if host == "*" {
		host = "_default"
	}
	d.Spec.At("registry", "mirrors").Add(host, address)
}

// Check returns what slipway validate would say of a spec on standard input.
type Check func(spec []byte) error

// Finish returns the spec's text, and marks the fields that are in it as carried over.
func (d *Draft) Finish(check Check) ([]byte, error) {
	d.dropRetired()
	d.dropEmptyRoles()
	d.settleAutoscaler()
	d.settleSignIn()
	d.gatherComponentFiles()
	d.hideSecrets()
	if err := d.settle(check); err != nil {
		return nil, err
	}
	for _, s := range d.root.spots() {
		for _, f := range s.from {
			f.Carry()
		}
		if s.note == "" {
			continue
		}
		if origins := s.origins(); len(origins) > 0 {
			origins[0].Notef("%s", s.remark())
		} else {
			d.first.Notef("%s: %s", source.WithoutIndexes(s.path), s.remark())
		}
	}
	d.omitKubeletDefaults()
	d.share()
	return write(append([]*Node{d.root}, d.snippets...)...)
}

func (n *Node) remark() string {
	if n.todo {
		return source.Needed(n.note)
	}
	return n.note
}
