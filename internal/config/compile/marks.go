package compile

import (
	core "k8s.io/api/core/v1"

	"slipway/internal/config/spec"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
)

func (b *builder) marks(pool spec.Pool) kubeobj.Marks {
	labels := map[string]string{protocol.PoolLabel: pool.Name}
	for key, value := range pool.Labels {
		labels[key] = string(value)
	}
	var taints []core.Taint
	for _, text := range pool.Taints {
		taint, _ := spec.ParseTaint(text) // Checked on loading.
		taints = append(taints, core.Taint{Key: taint.Key, Value: taint.Value, Effect: core.TaintEffect(taint.Effect)})
	}
	if !b.revision.IsControlPlane() {
		return kubeobj.Marks{Labels: labels, Taints: taints}
	}
	labels[protocol.ControlPlaneRole] = ""
	// Workloads run on the control plane as long as no other node would take them.
	for _, workers := range b.cluster.Pools {
		if (workers.Size() > 0 || (workers.Scales() && b.cluster.Autoscales())) && !repelsWorkloads(workers) {
			if b.cluster.Provider.AWS != nil {
				labels[core.LabelNodeExcludeBalancers] = ""
			}
			return kubeobj.Marks{Labels: labels, Taints: []core.Taint{{Key: protocol.ControlPlaneRole, Effect: core.TaintEffectNoSchedule}}}
		}
	}
	return kubeobj.Marks{Labels: labels}
}

func repelsWorkloads(pool spec.Pool) bool {
	for _, text := range pool.Taints {
		if taint, _ := spec.ParseTaint(text); taint.Effect != "PreferNoSchedule" {
			return true
		}
	}
	return false
}
