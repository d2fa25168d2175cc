package draft

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"slipway/internal/config/document"
)

const (
	machineKeys = "instanceTypes image spot onDemandBase diskGiB diskType diskIOPS diskThroughput kmsKey zones subnetIDs securityGroupIDs targetGroupARNs tags metadataHops instanceProfile iam"
	nodeKeys    = "snippets kubelet sysctls hosts proxy packages units files mounts hooks userData"
	cloudKeys   = "region tags network"
)

// keyOrder holds the order of the manual, by the key that a mapping, or its list, stands under. Other keys follow by name.
var keyOrder = map[string]string{
	"":     "apiVersion kind metadata spec",
	"spec": "state deletionProtection provider kubernetes registry artifacts authentication security autoscaler platform workloadRoles addons backup controlPlane node pools " + nodeKeys,
	"aws":  cloudKeys + " backendMode clusterID image identityMappings", "eks": cloudKeys,
	"network":          "topology cidr vpcID subnetIDs zones skipEndpoints apiAccess",
	"kubernetes":       "version podCIDR serviceCIDR cni",
	"registry":         "url layout ca credentials mirrors",
	"identityMappings": "arn username groups backend",
	"autoscaler":       "enabled args registry image",
	"controlPlane":     "count hosts " + machineKeys + " labels endpoint apiServer controllerManager scheduler node",
	"endpoint":         "name internal extraSANs",
	"apiServer":        "args files", "controllerManager": "args files", "scheduler": "args files",
	"extraVolumes":  "hostPath mountPath readOnly",
	"pools":         "name count min max hosts " + machineKeys + " karpenter labels taints rollout node",
	"statements":    "Sid Effect Action NotAction Resource NotResource",
	"rollout":       "maxUnavailable",
	"node":          nodeKeys,
	"files":         "name path flag mode from content",
	"units":         "name enable mask from content",
	"mounts":        "path what type options",
	"hooks":         "name stage run from script container env",
	"userData":      "name type from content",
	"workloadRoles": "serviceAccount", "addons": "name", "helm": "chart version namespace", "requirements": "key operator values",
	"karpenter": "requirements limits",
	"container": "image", "secret": "name", "hosts": "ip",
}

func write(documents ...*Node) ([]byte, error) {
	var texts [][]byte
	for _, doc := range documents {
		root := doc.yaml("")
		root.Style, root.HeadComment = 0, doc.comment()
		text, err := document.Dump(root)
		if err != nil {
			return nil, fmt.Errorf("writing the spec: %w", err)
		}
		texts = append(texts, text)
	}
	return bytes.Join(texts, []byte("---\n")), nil
}

func (n *Node) comment() string {
	if !n.todo {
		return ""
	}
	return "# " + strings.Join(strings.FieldsFunc(n.remark(), func(r rune) bool { return !unicode.IsPrint(r) }), " ")
}

func (n *Node) yaml(key string) *yaml.Node {
	if n.data != nil {
		return scalarNode(n.data)
	}
	out := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range n.items {
		value := item.yaml(key)
		value.HeadComment = item.comment()
		out.Content = append(out.Content, value)
	}
	if n.fields != nil {
		out.Kind = yaml.MappingNode
		order := strings.Fields(keyOrder[key])
		rank := func(key string) uint { return uint(slices.Index(order, key)) } // -1 wraps round to last.
		for _, inner := range slices.SortedStableFunc(slices.Values(n.keys()), func(a, b string) int { return cmp.Compare(rank(a), rank(b)) }) {
			name := scalarNode(inner)
			name.HeadComment = n.fields[inner].comment()
			out.Content = append(out.Content, name, n.fields[inner].yaml(inner))
		}
	}
	if n.fitsOneLine(key) {
		out.Style = yaml.FlowStyle
	}
	return out
}

// fitsOneLine picks out short lists of single values, and the mappings that the manual writes on one line.
func (n *Node) fitsOneLine(key string) bool {
	const widest = 90
	if len(n.identity()) > widest || slices.ContainsFunc(n.spots()[1:], func(s *spot) bool { return s.todo || strings.Contains(s.String(), "\n") }) {
		return false
	}
	if n.fields == nil {
		return !slices.ContainsFunc(n.items, func(item *Node) bool { return item.data == nil })
	}
	return slices.Contains([]string{"metadata", "from", "envFrom", "credentials", "labels", "tags", "rollout", "extraVolumes", "hosts", "env",
		"requirements", "limits", "backup"}, key)
}

func scalarNode(data any) *yaml.Node {
	text, isText := data.(string)
	if !isText {
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(data)}
	}
	return document.TextNode(text)
}
