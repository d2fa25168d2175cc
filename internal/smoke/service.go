package smoke

import (
	"context"
	"fmt"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/kube"
)

// NewDNSService puts a second Service before cluster DNS: a new Service that needs no new pod.
func NewDNSService(ctx context.Context, client *kube.Client) (address string, remove func(), err error) {
	const dnsService = "kube-dns"
	if ready, err := ReadyEndpoints(ctx, client, meta.NamespaceSystem, dnsService); err != nil {
		return "", nil, err
	} else if len(ready) == 0 {
		return "", nil, Untried{"it needs cluster DNS, which has no ready pod"}
	}
	services := client.Core.Services(meta.NamespaceSystem)
	dns, err := services.Get(ctx, dnsService, meta.GetOptions{})
	if err != nil {
		return "", nil, err
	}
	made, err := services.Create(ctx, &core.Service{ObjectMeta: meta.ObjectMeta{Name: NewName(), Labels: map[string]string{Label: "service"}},
		Spec: core.ServiceSpec{Selector: dns.Spec.Selector, Ports: []core.ServicePort{{Port: 53, Protocol: core.ProtocolUDP}}}}, meta.CreateOptions{})
	if err != nil && isPolicyDenial(err.Error()) {
		return "", nil, Untried{"an admission policy refuses the check's Service: " + err.Error()}
	} else if err != nil {
		return "", nil, fmt.Errorf("cannot create a Service: %w", err)
	}
	return made.Spec.ClusterIP, func() {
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
