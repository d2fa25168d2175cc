package smoke

import (
	"context"
	"fmt"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/kube"
)

// DNSService is a second Service before cluster DNS: a new Service that needs no new pod.
type DNSService struct {
	// Name is its name in DNS, and Pods are the addresses behind its Address.
	Name, Address string
	Pods          []string
}

// NewDNSService makes one.
func NewDNSService(ctx context.Context, client *kube.Client) (result DNSService, remove func(), err error) {
	const dnsService = "kube-dns"
	ready, err := ReadyEndpoints(ctx, client, meta.NamespaceSystem, dnsService)
	if err != nil {
		return result, nil, err
	}
	if len(ready) == 0 {
		return result, nil, Untried{"it needs cluster DNS, which has no ready pod"}
	}
	for _, endpoint := range ready {
		result.Pods = append(result.Pods, endpoint.Addresses[0])
	}
	services := client.Core.Services(meta.NamespaceSystem)
	dns, err := services.Get(ctx, dnsService, meta.GetOptions{})
	if err != nil {
		return result, nil, err
	}
	made, err := services.Create(ctx, &core.Service{ObjectMeta: meta.ObjectMeta{Name: NewName(), Labels: map[string]string{Label: "service"}},
		Spec: core.ServiceSpec{Selector: dns.Spec.Selector, Ports: []core.ServicePort{{Port: 53, Protocol: core.ProtocolUDP}}}}, meta.CreateOptions{})
	if err != nil && isPolicyDenial(err.Error()) {
		return result, nil, Untried{"an admission policy refuses the check's Service: " + err.Error()}
	} else if err != nil {
		return result, nil, fmt.Errorf("cannot create a Service: %w", err)
	}
	result.Name, result.Address = made.Name+"."+meta.NamespaceSystem+".svc.cluster.local.", made.Spec.ClusterIP
	return result, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		// Best effort: each check also removes what one that was killed has left.
		const abandoned = 3 * time.Minute
		all, _ := services.List(ctx, meta.ListOptions{LabelSelector: Label})
		for _, service := range all.Items {
			if service.Name == made.Name || made.CreationTimestamp.Sub(service.CreationTimestamp.Time) > abandoned {
				_ = services.Delete(ctx, service.Name, meta.DeleteOptions{})
			}
		}
	}, nil
}
