package importer

import (
	"strings"

	"slipway/internal/config/document"
	"slipway/internal/config/importer/source"
	"slipway/internal/config/problem"
)

// kinds holds all those of each API group, the ones that are not imported too.
var kinds = map[string]string{
	"kops.k8s.io": "Cluster InstanceGroup SSHCredential Keyset", "eksctl.io": "ClusterConfig", "iamauthenticator.k8s.aws": "IAMIdentityMapping",
	"karpenter.sh": "NodePool Provisioner NodeClaim Machine NodeOverlay", "karpenter.k8s.aws": "EC2NodeClass AWSNodeTemplate",
}

// checkKind keeps a slip in a document's kind from costing the whole document.
func checkKind(doc *source.Field) (ok bool) {
	if doc.Shape() != document.Mapping {
		return true
	}
	var choices []string
	for group, names := range kinds {
		if doc.InGroup(group) {
			choices = strings.Fields(names)
		}
	}
	if doc.Get("apiVersion").Is("v1") && doc.Get("data").Shape() == document.Mapping && doc.Get("data.mapRoles", "data.mapUsers") != nil {
		choices = []string{"ConfigMap"}
	}
	switch kind := doc.Get("kind"); {
	case choices == nil || kind.Is(choices...):
		return true
	case kind == nil:
		doc.Errorf("has no kind; the choices are %s", strings.Join(choices, ", "))
	default:
		kind.Errorf("unknown kind; %s", problem.Suggest(kind.Text(), choices))
	}
	return false
}

func settleEnvelope(doc *source.Field) {
	doc.Get("apiVersion").Carry()
	doc.Get("kind").Carry()
	doc.Explain(source.Reasons{"metadata status": source.Moot})
}

// unwrap opens the lists that kubectl get and kops get write.
func unwrap(docs []*source.Field) []*source.Field {
	var objects []*source.Field
	for _, doc := range docs {
		switch {
		case doc.Shape() == document.List && len(doc.Items()) > 0:
			objects = append(objects, unwrap(doc.Items())...)
		case doc.Shape() == document.Mapping && doc.Get("items").Shape() == document.List:
			settleEnvelope(doc)
			objects = append(objects, unwrap(doc.Get("items").Items())...)
		default:
			objects = append(objects, doc)
		}
	}
	return objects
}
