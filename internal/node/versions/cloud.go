package versions

import "time"

// AutoscalerRepository is cluster-autoscaler's path in a registry.
const AutoscalerRepository = "autoscaling/cluster-autoscaler"

// These two are released for each minor, and fit no other.
var (
	autoscalerTags      = map[int]string{33: "v1.33.6", 34: "v1.34.5", 35: "v1.35.2", 36: "v1.36.1", 37: "v1.37.0"}
	cloudControllerTags = map[int]string{33: "v1.33.4", 34: "v1.34.3", 35: "v1.35.2", 36: "v1.36.1", 37: "v1.37.0"}
)

// AutoscalerImage returns that of v's minor, in a registry with upstream's layout.
func (v Kubernetes) AutoscalerImage(registry string) string {
	return registry + "/" + AutoscalerRepository + ":" + autoscalerTags[v.Minor]
}

// CloudControllerImage returns AWS's cloud controller manager for v's minor.
func (v Kubernetes) CloudControllerImage() string {
	return UpstreamRegistry + "/provider-aws/cloud-controller-manager:" + cloudControllerTags[v.Minor]
}

// eksStandardSupport holds the last day of each minor's standard support, where AWS has named it.
var eksStandardSupport = map[int]string{33: "2026-07-29", 34: "2026-12-02", 35: "2027-03-27"}

// EKSSupportEnded returns the day after which EKS charges for extended support of v, if that day has passed.
func (v Kubernetes) EKSSupportEnded(now time.Time) (day string, hasEnded bool) {
	day, isNamed := eksStandardSupport[v.Minor]
	return day, isNamed && now.Format(time.DateOnly) > day
}
