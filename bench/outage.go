package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"slipway/internal/node/protocol"
	"slipway/internal/sys/retry"
)

// prober makes one authorised request of an API server, on a new connection and past any balancer.
type prober struct {
	client *http.Client
	server string
}

func newProber(kubeconfig, address string) (*prober, error) {
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(kubeconfig))
	if err != nil {
		return nil, err
	}
	tls, err := rest.TLSConfigFor(config)
	return &prober{&http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{TLSClientConfig: tls, DisableKeepAlives: true}},
		"https://" + net.JoinHostPort(address, protocol.APIServerPort)}, err
}

func (p *prober) ask(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.server+"/api/v1/namespaces/default", nil)
	if err != nil {
		return err
	}
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the API server answers %s", response.Status)
	}
	return nil
}

// outage returns the seconds for which the API did not answer because of some
// work. It goes on asking until the work is over and the API is back.
func (p *prober) outage(ctx context.Context, t *timeline, work func() error) (float64, error) {
	if err := p.ask(ctx); err != nil {
		return 0, fmt.Errorf("before the change: %w", err)
	}
	over := make(chan error, 1)
	go func() { over <- work() }()
	var total time.Duration
	wasDown := false
	for last, limit := time.Now(), time.Now().Add(10*time.Minute); last.Before(limit) && retry.Sleep(ctx, 100*time.Millisecond); last = time.Now() {
		wasOver, err := len(over) > 0, p.ask(ctx)
		if err != nil || wasDown {
			total += time.Since(last)
		}
		if isDown := err != nil; isDown != wasDown {
			wasDown = isDown
			t.note("the API answers: %t", !isDown)
		}
		if wasOver && err == nil {
			return total.Seconds(), <-over
		}
	}
	return 0, errors.Join(<-over, errors.New("the API did not come back"))
}
