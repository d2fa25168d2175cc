package userdata

import (
	"sigs.k8s.io/yaml"

	"slipway/internal/node/kubeobj"
)

// EKS is what nodeadm must know of its cluster.
type EKS struct {
	Name     string `json:"name"`
	Endpoint string `json:"apiServerEndpoint"`
	// CA is PEM.
	CA          []byte `json:"certificateAuthority"`
	ServiceCIDR string `json:"cidr"`
}

// NodeConfig is the part with which nodeadm joins a node to EKS.
func NodeConfig(cluster EKS, marks kubeobj.Marks) Part {
	spec := map[string]any{"cluster": cluster}
	if flags := marks.KubeletFlags(); flags != nil {
		spec["kubelet"] = map[string]any{"flags": flags}
	}
	body, _ := yaml.Marshal(map[string]any{"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec}) // Plain data.
	return Part{Name: "nodeadm.yaml", Type: "application/node.eks.aws", Body: body}
}

// PlaceholderEKS stands for a cluster that does not exist yet.
func PlaceholderEKS(name, serviceCIDR string) EKS {
	return EKS{Name: name, Endpoint: "https://" + name + ".invalid", CA: []byte("known once the cluster exists"), ServiceCIDR: serviceCIDR}
}
