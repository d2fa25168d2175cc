package builtin

import (
	"slices"

	"slipway/internal/artifact"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
)

var metricsImage = artifact.Recipe{Image: "registry.k8s.io/metrics-server/metrics-server:v0.8.1",
	Programs: []string{"metrics-server"}, Entrypoint: []string{"metrics-server"}}

var metrics = Addon{
	Name: "slipway/metrics",
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.Platform.At.Field("metrics"), cluster.Platform.Metrics != nil && cluster.Provider.EKS == nil
	},
	Objects: metricsObjects,
	Images:  []artifact.Recipe{metricsImage},
}

func metricsObjects(in Inputs) []fields {
	const group, port = "metrics.k8s.io", 10250
	w := workload{name: "metrics-server", namespace: systemNamespace, image: in.image(metricsImage), cpu: "50m", memory: "100Mi",
		args: map[string]spec.Values{
			"secure-port": {"10250"}, "cert-dir": {"/tmp"}, "metric-resolution": {"15s"}, "kubelet-preferred-address-types": {"InternalIP"},
			// The cluster's CA signs each kubelet's serving certificate.
			"kubelet-certificate-authority": {"/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"},
		},
		container: fields{"volumeMounts": []fields{{"name": "tmp", "mountPath": "/tmp"}},
			"readinessProbe": probe(fields{"path": "/readyz", "port": port, "scheme": "HTTPS"}),
			"livenessProbe":  patientProbe(fields{"path": "/livez", "port": port, "scheme": "HTTPS"})},
		pod: fields{"volumes": []fields{{"name": "tmp", "emptyDir": fields{"medium": "Memory"}}}},
	}.withArgs(in.Cluster.Platform.Metrics.Args)
	const aggregateTo = rbacGroup + "/aggregate-to-"
	return slices.Concat(w.deployment("RollingUpdate"), w.account().grant("Cluster", reading("", "nodes", "pods"), rule("", "nodes/metrics", "get")), []fields{
		w.account().bind("Cluster", "system:auth-delegator", "slipway:metrics-server:delegate"),
		w.account().bind("", "extension-apiserver-authentication-reader", "slipway:metrics-server:authenticate"),
		{"apiVersion": rbacGroup + "/v1", "kind": "ClusterRole", "rules": []fields{reading(group, "nodes", "pods")},
			"metadata": fields{"name": "slipway:read-metrics",
				"labels": fields{aggregateTo + "view": "true", aggregateTo + "edit": "true", aggregateTo + "admin": "true"}}},
		{"apiVersion": "v1", "kind": "Service", "metadata": w.metadata(),
			"spec": fields{"selector": w.labels(), "ports": []fields{{"name": "https", "port": 443, "targetPort": port}}}},
		{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": fields{"name": "v1beta1." + group}, "spec": fields{
			"group": group, "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100,
			// metrics-server makes a certificate for itself at each start.
			"service": fields{"name": w.name, "namespace": w.namespace}, "insecureSkipTLSVerify": true}},
	})
}
