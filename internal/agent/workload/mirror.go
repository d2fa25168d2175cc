package workload

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport/spdy"

	"slipway/internal/kube/smoke"
	"slipway/internal/node/protocol"
)

// The checks in this file go through the API server, which knows a static pod by its mirror.

const throughAPITimeout = 4 * time.Second

// failed puts a timeout into words. Its own text names the node's balancer, which is not at fault.
func failed(what string, err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s: no answer within %s, as when a firewall drops the packets", what, throughAPITimeout)
	}
	return fmt.Errorf("%s: %w", what, err)
}

// isMirrored returns nil once the API has the pod as running.
func (p *NewPod) isMirrored(ctx context.Context) error {
	pod, err := p.Client.Core.Pods(protocol.Namespace).Get(ctx, p.name, meta.GetOptions{})
	switch {
	// The Node authorizer forbids a pod that does not exist, as it is not the node's.
	case apierrors.IsNotFound(err) || apierrors.IsForbidden(err):
		p.complaints.read(ctx, p.name, p.began)
		if p.complaints.mirrorDenied != "" {
			return smoke.Untried{Why: "an admission policy refuses the check's pod: " + p.complaints.mirrorDenied}
		}
		return fmt.Errorf("kubelet does not tell the API of a new pod%s", p.complaints.last())
	case err != nil:
		return err
	case pod.Status.Phase != core.PodRunning:
		return fmt.Errorf("kubelet does not report a new pod as running: %s", smoke.Trouble(*pod))
	default:
		return nil
	}
}

func (p *NewPod) request(method, subresource string) *rest.Request {
	name := p.name
	if subresource == "proxy" {
		name += ":" + strconv.Itoa(smoke.Port)
	}
	return p.Client.Core.RESTClient().Verb(method).Namespace(protocol.Namespace).Resource("pods").Name(name).SubResource(subresource).MaxRetries(0)
}

func (p *NewPod) isReachedByAPI(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, throughAPITimeout)
	defer cancel()
	if err := p.isMirrored(ctx); err != nil {
		return err
	}
	stop, err := serveIn(ctx, p.sandbox)
	if err != nil {
		return err
	}
	defer stop() //nolint:errcheck // Nothing is written.
	result := p.request(http.MethodGet, "proxy").Do(ctx)
	if err := result.Error(); err != nil {
		return failed("the API server does not reach a new pod", err)
	}
	body, _ := result.Raw()
	return checkAnswer(body)
}

// HasLogs demands that the API server gets the pod's log from kubelet.
func (p *NewPod) HasLogs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, throughAPITimeout)
	defer cancel()
	if err := p.isMirrored(ctx); err != nil {
		return err
	}
	if err := p.request(http.MethodGet, "log").Do(ctx).Error(); err != nil {
		return failed("the API server gets no logs from the node's kubelet", err)
	}
	return nil
}

// TakesExec demands a stream from the API server through kubelet to containerd.
// No command runs until streams are opened on it, and the pause image may have none.
func (p *NewPod) TakesExec(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, throughAPITimeout)
	defer cancel()
	if err := p.isMirrored(ctx); err != nil {
		return err
	}
	transport, upgrader, err := spdy.RoundTripperFor(p.Client.Config)
	if err != nil {
		return err
	}
	address := p.request(http.MethodPost, "exec").Param("command", "true").Param("stdout", "true").URL()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), nil)
	if err != nil {
		return err
	}
	// The upgrade does not heed ctx once it is connected.
	outcome := make(chan error, 1)
	go func() {
		session, _, err := spdy.Negotiate(upgrader, &http.Client{Transport: transport}, request, "v4.channel.k8s.io")
		if err == nil {
			session.Close()
		}
		outcome <- err
	}()
	select {
	case err = <-outcome:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return failed("the API server cannot exec in a pod of the node", err)
	}
	return nil
}
