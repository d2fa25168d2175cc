package kube

import (
	"net/http"

	certificates "k8s.io/api/certificates/v1"
	coordination "k8s.io/api/coordination/v1"
	core "k8s.io/api/core/v1"
	policy "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
)

// scheme has the groups that get typed clients. All others go through Client.Dynamic.
var scheme = func() *runtime.Scheme {
	known := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(core.AddToScheme, certificates.AddToScheme, coordination.AddToScheme, policy.AddToScheme)
	utilruntime.Must(groups.AddToScheme(known))
	return known
}()

var parameters = runtime.NewParameterCodec(scheme)

func connectGroup(transport *http.Client, config *rest.Config, group schema.GroupVersion) (rest.Interface, error) {
	config = rest.CopyConfig(config)
	config.GroupVersion, config.APIPath = &group, "/apis"
	if group.Group == "" {
		config.APIPath = "/api"
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientForConfigAndClient(config, transport)
}

// Core is the client of the API group with no name. An empty namespace stands for all.
type Core struct{ group rest.Interface }

// RESTClient is for requests that no Resource makes.
func (c Core) RESTClient() rest.Interface { return c.group }

// Nodes returns their client.
func (c Core) Nodes() Resource[core.Node, core.NodeList] {
	return Resource[core.Node, core.NodeList]{c.group, "nodes", ""}
}

// Namespaces returns their client.
func (c Core) Namespaces() Resource[core.Namespace, core.NamespaceList] {
	return Resource[core.Namespace, core.NamespaceList]{c.group, "namespaces", ""}
}

// PersistentVolumes returns their client.
func (c Core) PersistentVolumes() Resource[core.PersistentVolume, core.PersistentVolumeList] {
	return Resource[core.PersistentVolume, core.PersistentVolumeList]{c.group, "persistentvolumes", ""}
}

// Pods returns their client.
func (c Core) Pods(namespace string) Resource[core.Pod, core.PodList] {
	return Resource[core.Pod, core.PodList]{c.group, "pods", namespace}
}

// Services returns their client.
func (c Core) Services(namespace string) Resource[core.Service, core.ServiceList] {
	return Resource[core.Service, core.ServiceList]{c.group, "services", namespace}
}

// Secrets returns their client.
func (c Core) Secrets(namespace string) Resource[core.Secret, core.SecretList] {
	return Resource[core.Secret, core.SecretList]{c.group, "secrets", namespace}
}

// ConfigMaps returns their client.
func (c Core) ConfigMaps(namespace string) Resource[core.ConfigMap, core.ConfigMapList] {
	return Resource[core.ConfigMap, core.ConfigMapList]{c.group, "configmaps", namespace}
}

// Events returns their client.
func (c Core) Events(namespace string) Resource[core.Event, core.EventList] {
	return Resource[core.Event, core.EventList]{c.group, "events", namespace}
}

// ServiceAccounts returns their client.
func (c Core) ServiceAccounts(namespace string) Resource[core.ServiceAccount, core.ServiceAccountList] {
	return Resource[core.ServiceAccount, core.ServiceAccountList]{c.group, "serviceaccounts", namespace}
}

// PersistentVolumeClaims returns their client.
func (c Core) PersistentVolumeClaims(namespace string) Resource[core.PersistentVolumeClaim, core.PersistentVolumeClaimList] {
	return Resource[core.PersistentVolumeClaim, core.PersistentVolumeClaimList]{c.group, "persistentvolumeclaims", namespace}
}

// SigningRequests is the client of CertificateSigningRequests.
type SigningRequests = Resource[certificates.CertificateSigningRequest, certificates.CertificateSigningRequestList]

// SigningRequests returns their client.
func (c *Client) SigningRequests() SigningRequests {
	return SigningRequests{c.certificates, "certificatesigningrequests", ""}
}

// Leases returns their client.
func (c *Client) Leases(namespace string) Resource[coordination.Lease, coordination.LeaseList] {
	return Resource[coordination.Lease, coordination.LeaseList]{c.coordination, "leases", namespace}
}
