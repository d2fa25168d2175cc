package addon

import (
	"context"
	"fmt"
	"slices"

	discovery "k8s.io/api/discovery/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"slipway/internal/node/kubeobj"
)

const apiServiceKind = "APIService.apiregistration.k8s.io"

// IsGate reports whether an object makes the API server call a backend: a webhook configuration or an APIService.
func IsGate(object *unstructured.Unstructured) bool {
	return slices.Contains([]string{apiServiceKind, "ValidatingWebhookConfiguration.admissionregistration.k8s.io",
		"MutatingWebhookConfiguration.admissionregistration.k8s.io"}, kubeobj.KindOf(object))
}

// failingOpen returns a gate whose webhooks refuse nothing while their backend is away.
func failingOpen(gate *unstructured.Unstructured) *unstructured.Unstructured {
	gate = gate.DeepCopy()
	for _, webhook := range mappingsAt(gate, "webhooks") {
		webhook["failurePolicy"] = "Ignore"
	}
	return gate
}

// missingBackend names a Service that a gate cannot do without, and that has no ready endpoint.
func missingBackend(ctx context.Context, api Reader, gate *unstructured.Unstructured) (string, error) {
	callers := []map[string]any{{"clientConfig": gate.Object["spec"]}} // An APIService names its Service as a webhook does.
	for _, caller := range append(callers, mappingsAt(gate, "webhooks")...) {
		namespace, name := textAt(caller, "clientConfig", "service", "namespace"), textAt(caller, "clientConfig", "service", "name")
		if name == "" || textAt(caller, "failurePolicy") == "Ignore" {
			continue
		}
		serves, err := hasEndpoint(ctx, api, namespace, name)
		if err != nil {
			return "", err
		}
		if !serves {
			return fmt.Sprintf("its Service %s/%s has no ready endpoint", namespace, name), nil
		}
	}
	return "", nil
}

func hasEndpoint(ctx context.Context, api Reader, namespace, name string) (bool, error) {
	service, err := api.Get(ctx, kubeobj.Reference("v1", "Service", namespace, name))
	if err != nil || service == nil {
		return false, err
	}
	if textAt(service.Object, "spec", "type") == "ExternalName" {
		return true, nil
	}
	options := meta.ListOptions{LabelSelector: discovery.LabelServiceName + "=" + name}
	found, err := list[discovery.EndpointSlice](ctx, api, "discovery.k8s.io/v1", "EndpointSlice", namespace, options)
	for _, slice := range found {
		for _, endpoint := range slice.Endpoints {
			if endpoint.Conditions.Ready == nil || *endpoint.Conditions.Ready {
				return true, nil
			}
		}
	}
	return false, err
}

func judgeGate(ctx context.Context, api Reader, live *unstructured.Unstructured) (verdict, error) {
	cause, err := missingBackend(ctx, api, live)
	if err != nil || cause != "" || kubeobj.KindOf(live) != apiServiceKind {
		return verdict{cause: cause}, err
	}
	for _, c := range mappingsAt(live, "status", "conditions") {
		if textAt(c, "type") == "Available" && textAt(c, "status") == "True" {
			return verdict{}, nil
		}
		cause = ": " + textAt(c, "message")
	}
	return verdict{cause: "it is not available" + cause}, nil
}
