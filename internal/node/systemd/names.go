package systemd

// Units that every node has.
const (
	KubeletUnit    = "kubelet.service"
	ContainerdUnit = "containerd.service"
	AgentUnit      = "slipway-agent.service"
	BalancerUnit   = "slipway-api.service"
	GuardUnit      = "slipway-guard.service"
	GuardTimer     = "slipway-guard.timer"
	// FirstBootUnit is on EC2 only.
	FirstBootUnit = "slipway-first-boot.service"
)
