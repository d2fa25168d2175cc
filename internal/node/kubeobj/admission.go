package kubeobj

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

const admissionVersion = "admissionregistration.k8s.io/v1"

// Refusal describes requests that the API server refuses by itself, with no webhook.
type Refusal struct {
	Name                       string
	Group, Resource, Operation string
	// When holds expressions of CEL. A request for which any is true is refused.
	When    []string
	Message string
}

// Objects returns the ValidatingAdmissionPolicy and its binding.
func (r Refusal) Objects() []*unstructured.Unstructured {
	type fields = map[string]any
	var validations []any
	for _, expression := range r.When {
		validations = append(validations, fields{"expression": "!(" + expression + ")", "message": r.Message, "reason": "Forbidden"})
	}
	rule := fields{"apiGroups": []any{r.Group}, "apiVersions": []any{"*"}, "resources": []any{r.Resource}, "operations": []any{r.Operation}}
	policy := Reference(admissionVersion, "ValidatingAdmissionPolicy", "", r.Name)
	policy.Object["spec"] = fields{"matchConstraints": fields{"resourceRules": []any{rule}}, "validations": validations}
	binding := Reference(admissionVersion, "ValidatingAdmissionPolicyBinding", "", r.Name)
	binding.Object["spec"] = fields{"policyName": r.Name, "validationActions": []any{"Deny"}}
	return []*unstructured.Unstructured{policy, binding}
}
