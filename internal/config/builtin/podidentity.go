package builtin

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"slipway/internal/aws/awsname"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/protocol"
	"slipway/internal/pki"
)

// PodIdentity names the add-on that gives pods on EC2 their roles. It must work before any such pod is made.
const PodIdentity = "slipway/pod-identity"

var podIdentity = Addon{
	Name: PodIdentity,
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.At.Field("workloadRoles"), cluster.Provider.AWS != nil && len(cluster.WorkloadRoles) > 0
	},
	Objects: podIdentityObjects,
}

// podIdentityObjects run the webhook beside each API server, so that it needs neither a pod network nor a Service.
func podIdentityObjects(in Inputs) []fields {
	const name, port = "pod-identity-webhook", protocol.IdentityWebhookPort
	certificate, key := pki.LoopbackCertificate(in.Seed, name)
	roles := map[string]fields{}
	for _, role := range in.Cluster.WorkloadRoles {
		roles[role.ServiceAccount] = fields{"RoleARN": cmp.Or(role.RoleARN, in.roleOf(role.ServiceAccount)), "Audience": awsname.TokenAudience,
			"UseRegionalSTS": true}
	}
	health := fields{"host": "127.0.0.1", "port": port, "path": "/healthz", "scheme": "HTTPS"}
	w := workload{name: name, namespace: systemNamespace, cpu: "10m", memory: "32Mi",
		image: in.Images.Resolve("public.ecr.aws/eks/amazon-eks-pod-identity-webhook:v0.6.17", in.At),
		args: map[string]spec.Values{"in-cluster": {"false"}, "namespace": {systemNamespace}, "watch-config-map": {"true"},
			"port": {strconv.Itoa(port)}, "metrics-port": {strconv.Itoa(port + 1)}, "tls-cert": {"/tls/tls.crt"}, "tls-key": {"/tls/tls.key"},
			"aws-default-region": {in.Cluster.Provider.AWS.Region}},
		container: fields{"command": []string{"/webhook"}, "readinessProbe": probe(health), "livenessProbe": patientProbe(health),
			"env":          viaOwnBalancer(),
			"volumeMounts": []fields{{"name": "tls", "mountPath": "/tls", "readOnly": true}}},
		pod: fields{"nodeSelector": fields{protocol.ControlPlaneRole: ""}, "volumes": []fields{{"name": "tls", "secret": fields{"secretName": name}}}}}
	encode := base64.StdEncoding.EncodeToString
	// A pod that should have a role is refused rather than started without it. No other pod depends on the webhook.
	hasRole := fmt.Sprintf(`has(object.spec.serviceAccountName) && (request.namespace + "/" + object.spec.serviceAccountName) in %s`,
		inJSON(slices.Sorted(maps.Keys(roles))))
	hook := fields{"name": name + ".amazonaws.com", "failurePolicy": "Fail", "sideEffects": "None", "admissionReviewVersions": []string{"v1beta1"},
		"reinvocationPolicy": "IfNeeded", "matchConditions": []fields{{"name": "has-a-role", "expression": hasRole}},
		"clientConfig": fields{"url": fmt.Sprintf("https://127.0.0.1:%d/mutate", port), "caBundle": encode(certificate)},
		"rules":        []fields{{"operations": []string{"CREATE"}, "apiGroups": []string{""}, "apiVersions": []string{"v1"}, "resources": []string{"pods"}}}}
	return slices.Concat(w.daemonSet(), w.account().grant("Cluster", reading("", "serviceaccounts")), w.account().grant("", reading("", "configmaps")),
		[]fields{
			{"apiVersion": "v1", "kind": "Secret", "metadata": w.metadata(), "type": "kubernetes.io/tls",
				"data": fields{"tls.crt": encode(certificate), "tls.key": encode(key)}},
			{"apiVersion": "v1", "kind": "ConfigMap", "metadata": w.metadata(), "data": fields{"config": inJSON(roles)}},
			{"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration", "metadata": fields{"name": name}, "webhooks": []fields{hook}},
		})
}
