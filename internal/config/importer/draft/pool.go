package draft

import (
	"slices"
	"strings"

	"slipway/internal/config/importer/source"
)

// Size gives a pool a fixed count, or a range if least and most differ.
func (n *Node) Size(least, most int, from ...*source.Field) {
	if least == most {
		n.Set("count", least, from...)
		return
	}
	n.Set("min", least, from...)
	n.Set("max", most)
}

// Resize raises the least size of a pool that has a range.
func (n *Node) Resize(least *source.Field) {
	most, from := n.Get("max").Int(), append(slices.Clone(n.Get("min").from), least)
	delete(n.fields, "min")
	delete(n.fields, "max")
	n.Size(least.Int(0), most, from...)
}

// Spot makes a pool one of Spot Instances, above a base of others that may be missing.
func (n *Node) Spot(base *source.Field, from ...*source.Field) {
	n.Set("spot", true, from...)
	base.CarryIf("0")
	if base.Int(0) > 0 {
		n.Set("onDemandBase", Number(base))
	}
}

// Taint adds a taint that is written as a mapping of key, value and effect.
func (n *Node) Taint(taint *source.Field) {
	key, value, effect := taint.Get("key"), taint.Get("value"), taint.Get("effect")
	n.Add("taints", taintText(key.Text(), value.Text(), effect.Text()), key, value, effect)
}

// TaintPairs adds taints that are written as KEY: VALUE:EFFECT or KEY: EFFECT.
func (n *Node) TaintPairs(taints *source.Field) {
	for _, taint := range taints.Entries() {
		value, effect, hasValue := strings.Cut(taint.Text(), ":")
		if !hasValue {
			value, effect = "", value
		}
		n.Add("taints", taintText(taint.Name(), value, effect), taint)
	}
}

func taintText(key, value, effect string) string {
	for _, known := range []string{"NoSchedule", "PreferNoSchedule", "NoExecute"} {
		if strings.EqualFold(strings.ReplaceAll(effect, "_", ""), known) {
			effect = known
		}
	}
	return strings.TrimSuffix(key+"="+value, "=") + ":" + effect
}
