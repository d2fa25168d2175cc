package protocol

// The checks of what workloads need, by the names that --skip-check takes.
const (
	CheckSecrets     = "secrets"
	CheckRunningPods = "running-pods"
	CheckPressure    = "pressure"
	CheckNewPod      = "new-pod"
	CheckDNS         = "dns"
	CheckService     = "service"
	CheckPodNetwork  = "pod-network"
	CheckLogs        = "logs"
	CheckExec        = "exec"
	CheckDeployment  = "deployment"
	CheckKubelets    = "kubelets"
	CheckNewService  = "new-service"
	CheckAddons      = "addons"
)

// CheckNames lists them all.
var CheckNames = []string{CheckSecrets, CheckRunningPods, CheckPressure, CheckNewPod, CheckDNS, CheckService, CheckPodNetwork,
	CheckLogs, CheckExec, CheckDeployment, CheckKubelets, CheckNewService, CheckAddons}

// Outcome is how a check went.
type Outcome string

// A check is Skipped if it cannot be tried, as on a node with no room for a pod.
const (
	Passed  Outcome = "passed"
	Faulty  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// Result is the outcome of one check. Its message has secrets masked.
type Result struct {
	Check   string  `json:"check"`
	Outcome Outcome `json:"outcome"`
	Message string  `json:"message,omitempty"`
}

// Backend asks a node to answer for one of its pods, and to call the pod's Service.
type Backend struct {
	PodUID string `json:"podUID"`
	// Service is the host:port to call.
	Service string `json:"service"`
}
