package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"slipway/internal/sys/retry"
)

// downtime is what a restart of the API server costs, in seconds.
type downtime struct {
	api float64
	// services lasts from the API's first failure until a Service that was made after it works.
	services float64
}

// downtime does work that restarts the API server. awaitDNS returns once a worker has an answer from an address.
func (p *prober) downtime(ctx context.Context, t *timeline, work func() error, awaitDNS func(address string) error) (lost downtime, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		lost.api, err = p.outage(ctx, t, work)
		return err
	})
	group.Go(func() error {
		if err := p.awaitFailure(ctx); err != nil {
			return err
		}
		began := time.Now()
		address, err := p.exposeDNS(ctx)
		if err != nil {
			return err
		}
		t.note("a new Service is made")
		err = awaitDNS(address)
		t.note("the new Service answers")
		lost.services = time.Since(began).Seconds()
		return err
	})
	err = group.Wait()
	return lost, err
}

func (p *prober) awaitFailure(ctx context.Context) error {
	return retry.For(ctx, 5*time.Minute, 100*time.Millisecond, func(ctx context.Context) error {
		if p.ask(ctx) == nil {
			return errors.New("the API server did not restart")
		}
		return nil
	})
}

// exposeDNS makes one more Service for cluster DNS as soon as the API takes it, and returns its address.
func (p *prober) exposeDNS(ctx context.Context) (address string, err error) {
	api, err := coreclient.NewForConfigAndClient(&rest.Config{Host: p.server}, p.client)
	if err != nil {
		return "", err
	}
	service := &core.Service{ObjectMeta: meta.ObjectMeta{GenerateName: "bench-"}, Spec: core.ServiceSpec{
		Selector: map[string]string{"k8s-app": "kube-dns"}, Ports: []core.ServicePort{{Protocol: core.ProtocolUDP, Port: 53}}}}
	err = retry.For(ctx, 5*time.Minute, 100*time.Millisecond, func(ctx context.Context) error {
		// The client would obey a Retry-After, and so wait for a second.
		if err := p.ask(ctx); err != nil {
			return err
		}
		made, err := api.Services(meta.NamespaceSystem).Create(ctx, service, meta.CreateOptions{})
		if err == nil {
			address = made.Spec.ClusterIP
		}
		return err
	})
	return address, err
}
