package template

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"slipway/internal/effect"
	"slipway/internal/node/revision"
	"slipway/internal/sys/diff"
)

// lasting names the resources whose data or address goes with them.
var lasting = []string{"AWS::EC2::Volume", "AWS::EC2::NetworkInterface", "AWS::EC2::EIP", "AWS::EC2::Subnet", "AWS::EC2::VPC",
	"AWS::AutoScaling::AutoScalingGroup", "AWS::ElasticLoadBalancingV2::LoadBalancer", "AWS::EKS::Cluster"}

// Compare returns a line for each resource that differs. Either template may be nil.
func Compare(old, next *Template) []effect.Effect {
	whole := old == nil || next == nil
	if old == nil {
		old = &Template{}
	}
	if next == nil {
		next = &Template{}
	}
	var lines []effect.Effect
	for _, name := range sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(old.Resources)), maps.Keys(next.Resources))) {
		before, after := old.Resources[name], next.Resources[name]
		var line effect.Effect
		switch {
		case after == nil:
			line = effect.OnResource(diff.Minus, before.Type, name)
			line.OneWay = slices.Contains(lasting, before.Type)
		case before == nil:
			line = effect.OnResource(diff.Plus, after.Type, name)
			if !whole {
				line.Diff = diff.Text(nil, readable(after.Properties))
			}
		default:
			line = effect.OnResource(diff.Tilde, after.Type, name)
			line.Diff, line.OneWay = diff.Text(readable(before), readable(after)), name == eksName && old.EKSVersion() != next.EKSVersion()
		}
		if line.Op != diff.Tilde || line.Diff != nil {
			lines = append(lines, line)
		}
	}
	if text := diff.Text(toYAML(old.Outputs), toYAML(next.Outputs)); lines == nil && text != nil && len(old.Outputs)+len(next.Outputs) > 0 {
		lines = append(lines, effect.Effect{Op: diff.Tilde, What: "outputs", Diff: text})
	}
	return lines
}

var userDataLine = regexp.MustCompile(`UserData: \S+`)

func readable(value any) []byte {
	return userDataLine.ReplaceAllFunc(toYAML(value), func(line []byte) []byte { return []byte("UserData: digest " + revision.Hash(line)) })
}

// EKSVersion returns that of the template's EKS cluster, if it has one.
func (t *Template) EKSVersion() string {
	var cluster struct{ Properties struct{ Version string } }
	data, _ := json.Marshal(t.Resources[eksName]) // Plain data.
	_ = json.Unmarshal(data, &cluster)
	return cluster.Properties.Version
}

// Cost reads from the lines of Compare what a change stops for a while, and what it takes away with its data.
func Cost(lines []effect.Effect) (restarts, destroys string) {
	for _, line := range lines {
		switch {
		case line.Replaces && line.OneWay:
			destroys = line.Name + " is made anew, and its address or its data goes"
		case line.Replaces:
			restarts = cmp.Or(restarts, line.Name+" is made anew")
		case line.Op == diff.Tilde && line.Name == eksName && line.OneWay:
			restarts = "AWS upgrades the control plane"
		case line.Op != diff.Plus && line.Type == "AWS::EKS::Addon":
			restarts = cmp.Or(restarts, "pods of EKS's add-ons stop")
		case line.Op == diff.Minus && line.Type == "AWS::EC2::Volume":
			destroys = "a volume is deleted, with its data"
		case line.Op == diff.Minus && line.Type == "AWS::EC2::Instance":
			destroys = "an instance is terminated"
		}
	}
	return restarts, destroys
}
