//go:build e2e

package e2e

import (
	"fmt"
	"testing"
)

// shop is the add-on that every fault bed starts with.
func shop(version, image, script string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shop}\ndata: {version: " + version + "}\n" +
		deployment{name: "shop", app: "shop", image: image, script: script, replicas: 1}.String()
}

// podWebhook is a webhook for new pods, whose Service does not exist.
func podWebhook(name, failurePolicy string) string {
	return fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
  - name: %[1]s.example.test
    failurePolicy: %[2]s
    sideEffects: None
    timeoutSeconds: 1
    admissionReviewVersions: [v1]
    clientConfig: {service: {namespace: default, name: %[1]s}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
`, name, failurePolicy)
}

// podPolicy admits only the new pods for which an expression holds, outside Kubernetes' own namespace.
func podPolicy(name, expression string) string {
	return fmt.Sprintf(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}]}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: %[2]q}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
`, name, expression)
}

// passesAStrictPolicy changes the nodes under a policy that refuses the checks' pods, and takes the policy away again.
func passesAStrictPolicy(t *testing.T, b *faultBed, patch string) {
	without := b.spec
	b.accept(t, patch)
	contains(t, b.accept(t, workerPatch(fileField("/etc/policed", "yes"))).stderr, "was not tried: an admission policy refuses")
	b.spec = without
	b.accept(t, "")
}

const widgets = `apiVersion: example.test/v1
kind: Widget
metadata: {name: first}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

// withAddon gives a case the patch and the file that set an add-on's manifests.
func withAddon(addon, manifests string, f faultCase) faultCase {
	file := f.name + ".yaml"
	f.files = map[string]string{file: manifests}
	f.patch = fmt.Sprintf("addons: [{name: %s, manifests: [%s], timeout: 20s}]", addon, file)
	return f
}

func addonCases() []faultCase {
	return []faultCase{
		withAddon("shop", shop("two", "busybox:stable", "echo the database is gone; exit 1"),
			faultCase{name: "AddonCrashLoops", want: undone, cause: "add-on shop reverted.*the database is gone", then: shopIsAsItWas}),
		withAddon("gate", podWebhook("gate", "Fail"),
			faultCase{name: "WebhookWithoutBackend", want: refusedOrUndone, cause: "(?i)gate.*webhook|webhook.*gate",
				then: func(t *testing.T, b *faultBed) {
					b.try(kubectlBin, "get", "validatingwebhookconfiguration", "gate").fails(t, "NotFound")
				}}),
		withAddon("shop", shop("two", "registry.invalid/shop:2", servePodName),
			faultCase{name: "AddonImageMissing", want: undone, cause: "add-on shop reverted.*(ImagePull|registry.invalid)", then: shopIsAsItWas}),
		withAddon("lock", podPolicy("lock", "false"),
			faultCase{name: "PolicyRefusesEveryPod", want: undone, cause: "add-on lock reverted.*" + failedCheck("deployment")}),
		withAddon("owners", podPolicy("owners", "'app' in object.metadata.labels"),
			faultCase{name: "PolicyDemandsALabel", steps: passesAStrictPolicy}),
		withAddon("widgets", widgets+deployment{name: "idle", app: "idle", script: servePodName}.String(),
			faultCase{name: "AddonWithNoPodAndAnObjectBeforeItsCRD", then: func(t *testing.T, b *faultBed) {
				b.kubectl(t, "get", "widgets.example.test/first", "deployment/idle")
			}}),
		withAddon("advice", podWebhook("advice", "Ignore"),
			faultCase{name: "WebhookThatFailsOpen", then: func(t *testing.T, b *faultBed) {
				b.kubectl(t, "get", "validatingwebhookconfiguration", "advice")
			}}),
	}
}

func shopIsAsItWas(t *testing.T, b *faultBed) {
	equal(t, "the ConfigMap", b.kubectl(t, "get", "configmap", "shop", "-o", "jsonpath={.data.version}"), "one")
	equal(t, "the Deployment", b.kubectl(t, "get", "deployment", "shop", "-o", "jsonpath={.spec..image} {.spec..command[2]}"),
		"busybox:stable "+servePodName)
	b.kubectl(t, "rollout", "status", "deployment/shop", "--timeout=30s")
}
