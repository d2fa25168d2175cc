package compile

import (
	"cmp"
	"slices"

	"slipway/internal/config/builtin"
	"slipway/internal/config/problem"
	"slipway/internal/config/resolve"
	"slipway/internal/node/kubeobj"
)

// applyFirst lists the kinds that others need, in the order to make them.
var applyFirst = []string{"Namespace", "CustomResourceDefinition", "PriorityClass", "ServiceAccount", "ClusterRole", "Role",
	"ClusterRoleBinding", "RoleBinding", "Secret", "ConfigMap", "StorageClass"}

func addons(in Inputs, pools []Pool, images *Images, problems *problem.List) []resolve.Manifest {
	cluster := &in.Spec.Cluster.Spec
	users := images.rewriteAll(in.Addons.Objects)
	if cluster.Kubernetes.CNI == "none" && len(users)+len(in.Addons.Charts) == 0 {
		problems.Errorf(cluster.Kubernetes.At.Field("cni"), "no node becomes Ready without a pod network; add one under addons")
	}
	inputs := in.Builtin()
	inputs.Images, inputs.Problems = images, problems
	own := builtin.Manifests(inputs)
	refuseDoubles(own, users, problems)
	manifests := slices.Concat(own, users)
	for i, pool := range cluster.AllPools() {
		manifests = append(manifests, karpenterObjects(in, pool, pools[i])...)
	}
	slices.SortStableFunc(manifests, func(a, b resolve.Manifest) int { return cmp.Compare(rank(a), rank(b)) })
	return manifests
}

// refuseDoubles finds an add-on that brings what platform does. Each apply would give the object to the other.
func refuseDoubles(own, users []resolve.Manifest, problems *problem.List) {
	for _, ours := range own {
		i := slices.IndexFunc(users, func(m resolve.Manifest) bool { return m.Key() == ours.Key() })
		if i >= 0 && !slices.Contains(builtin.OfFirstRelease, ours.Addon) {
			problems.Errorf(ours.At, "brings %s, as add-on %s does; keep one of the two", kubeobj.Describe(ours.Object), users[i].Addon)
		}
	}
}

func charts(in Inputs, images *Images) []resolve.Chart {
	all := slices.Clone(in.Addons.Charts)
	for i := range all {
		all[i].Hooks = images.rewriteAll(all[i].Hooks)
	}
	return all
}

func rank(m resolve.Manifest) int {
	switch kind := m.Object.GetKind(); {
	case slices.Contains(applyFirst, kind):
		return slices.Index(applyFirst, kind)
	case kind == "ValidatingWebhookConfiguration" || kind == "MutatingWebhookConfiguration":
		return len(applyFirst) + 1 // They would refuse objects until their own server runs.
	default:
		return len(applyFirst)
	}
}

// Chart returns the add-on called name, if that is a chart.
func (d *Desired) Chart(name string) (resolve.Chart, bool) {
	i := slices.IndexFunc(d.Charts, func(c resolve.Chart) bool { return c.Addon == name })
	if i < 0 {
		return resolve.Chart{}, false
	}
	return d.Charts[i], true
}

// HoldCharts leaves every chart as the cluster has it.
func (d *Desired) HoldCharts() {
	d.Addons = slices.DeleteFunc(d.Addons, func(m resolve.Manifest) bool {
		_, isOfChart := d.Chart(m.Addon)
		return isOfChart
	})
	for i := range d.Charts {
		d.Charts[i].Held, d.Charts[i].Event = true, ""
	}
}

// Mask hides the secret values of charts in a message.
func (d *Desired) Mask(message string) string {
	for _, chart := range d.Charts {
		message = chart.Mask.Replace(message)
	}
	return message
}
