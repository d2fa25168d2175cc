package keys

import (
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/kubernetes/scheme"

	"slipway/internal/node/encryption"
)

// withGroups completes a question. The agent lacks the types of most resources, as they would double its size.
func withGroups(question encryption.Question) encryption.Question {
	question.Groups = builtInGroups()
	return question
}

// builtInGroups has the API group of each built-in resource, which etcd's paths leave out.
var builtInGroups = sync.OnceValue(func() map[string]string {
	groups := map[string]string{}
	for kind := range scheme.Scheme.AllKnownTypes() {
		if kind.Group != "extensions" && kind.Group != "events.k8s.io" { // Their objects are stored as another group's.
			resource, _ := meta.UnsafeGuessKindToResource(kind)
			groups[resource.Resource] = kind.Group
		}
	}
	return groups
})
