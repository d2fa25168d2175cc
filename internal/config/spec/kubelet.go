package spec

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	kubelet "k8s.io/kubelet/config/v1beta1"

	"slipway/internal/config/document"
	"slipway/internal/config/problem"
)

// ownKubeletFields are those that a node cannot join or be judged without.
var ownKubeletFields = []string{"apiVersion", "kind", "staticPodPath", "containerRuntimeEndpoint", "cgroupDriver",
	"healthzPort", "healthzBindAddress", "registerNode", "registerWithTaints", "rotateCertificates", "clusterDomain"}

func checkKubelet(fields map[string]any, at problem.Place, problems *problem.List) {
	for name := range fields {
		if slices.Contains(ownKubeletFields, name) {
			problems.Unreadablef(at.Field(name), "is set by Slipway; remove it")
		}
	}
	checkAgainst("kubelet", reflect.TypeFor[kubelet.KubeletConfiguration](), fields, at, problems)
}

// checkAgainst holds free-form data against the Go type that will read it.
func checkAgainst(program string, t reflect.Type, value any, at problem.Place, problems *problem.List) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if mapping, ok := value.(map[string]any); ok && t.Kind() == reflect.Struct && len(document.Fields(t)) > 0 {
		known := document.Fields(t)
		for name, inner := range mapping {
			if field, ok := known[name]; ok {
				checkAgainst(program, field.Type, inner, at.Field(name), problems)
			} else {
				problems.Errorf(at.Field(name), "unknown field; %s", problem.Suggest(name, slices.Sorted(maps.Keys(known))))
			}
		}
		return
	}
	encoded, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(encoded, reflect.New(t).Interface())
	}
	if err != nil {
		problems.Errorf(at, "%s is not a value that %s takes here; it wants %s", encoded, program, t)
	}
}
