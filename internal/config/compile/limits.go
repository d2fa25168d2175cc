package compile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"slipway/internal/config/spec"
	"slipway/internal/node/systemd"
)

// podAddresses is what a node's /24 holds, less its first, last and gateway addresses.
const podAddresses = 253

// checkKubelet holds the merged settings against what kubelet and the pod network can do.
func (b *builder) checkKubelet(config fields) {
	if most, _ := strconv.ParseFloat(fmt.Sprint(config["maxPods"]), 64); most > podAddresses && b.revision.Network.Managed {
		b.problems.Warnf(b.node.KubeletAt["maxPods"],
			"is more than the %d addresses that a node has for pods; further pods would wait for ever, so use %d or less", podAddresses, podAddresses)
	}
	if config["cpuManagerPolicy"] == "static" && !reservesCPU(config) && !b.kubeletMayHaveFlags() {
		b.problems.Errorf(b.node.KubeletAt["cpuManagerPolicy"],
			"kubelet does not start with static unless some CPU is reserved; set reservedSystemCPUs, or cpu under kubeReserved")
	}
}

func reservesCPU(config fields) bool {
	return text(config, "reservedSystemCPUs") != "" || slices.ContainsFunc([]string{"kubeReserved", "systemReserved"}, func(name string) bool {
		amount, err := resource.ParseQuantity(text(config, name, "cpu"))
		return err == nil && !amount.IsZero()
	})
}

// kubeletMayHaveFlags reports whether the user has a way to set what the config leaves out.
func (b *builder) kubeletMayHaveFlags() bool {
	return slices.ContainsFunc(b.node.Files, func(f spec.File) bool { return strings.Contains(f.Path, "kubelet") }) ||
		slices.ContainsFunc(b.node.Units, func(u spec.Unit) bool { return u.Name == systemd.KubeletUnit })
}

// checkExecStart finds a drop-in that adds a command where it means to replace one. systemd takes several only for Type=oneshot.
func (b *builder) checkExecStart(unit spec.Unit, settings systemd.File) {
	isKnown := (!unit.IsSet() || unit.Value.Known) && !slices.ContainsFunc(unit.DropIns, func(d spec.DropIn) bool { return !d.Value.Known })
	if systemd.Type(unit.Name) != "service" || !isKnown || unit.IsOff() || settings.Value("Service", "Type") == "oneshot" {
		return
	}
	const advice = "put an empty ExecStart= before it"
	commands := len(settings.Values("Service", "ExecStart"))
	adds := !unit.IsSet() && commands > 0 && !slices.Contains(settings, systemd.Setting{Section: "Service", Key: "ExecStart"})
	isOurs := unit.Name == systemd.ContainerdUnit || (unit.Name == systemd.KubeletUnit && !slices.ContainsFunc(unit.DropIns, func(d spec.DropIn) bool { return d.Name < kubeletDropIn }))
	switch {
	case adds && isOurs, commands > 1 && unit.IsSet() && unit.Name != systemd.KubeletUnit && !systemd.IsFamily(unit.Name):
		b.problems.Errorf(unit.At, "%s would have a second ExecStart, which systemd takes only with Type=oneshot; "+advice, unit.Name)
	case adds:
		b.problems.Warnf(unit.At, "adds an ExecStart to that of %s, which systemd takes only with Type=oneshot; to replace it, "+advice, unit.Name)
	}
}
