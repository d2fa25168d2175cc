package service

import (
	"context"
	"errors"
	"log"
	"maps"
	"sync/atomic"
	"time"

	certificates "k8s.io/api/certificates/v1"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"slipway/internal/agent/serving"
	"slipway/internal/kube"
	"slipway/internal/sys/nudge"
)

type signingRequest = certificates.CertificateSigningRequest

// approveServingCertificates approves kubelets' requests, which the controller
// manager then signs. It goes on during a change, whose health check may need one.
// A request that does not pass stays pending, and is judged again as Nodes change.
func (s *service) approveServingCertificates(ctx context.Context, admin *kube.Client) {
	var nodes atomic.Pointer[map[string]*core.Node]
	var pending atomic.Pointer[map[string]*signingRequest]
	changed := nudge.New()
	go kube.Follow(ctx, admin.Core.Nodes(), "", logWatch("Nodes"), func(all map[string]*core.Node, _ *core.Node) {
		nodes.Store(new(maps.Clone(all)))
		changed.Send()
	})
	signingRequests := admin.SigningRequests()
	go kube.Follow(ctx, signingRequests, "", logWatch("certificate requests"), func(all map[string]*signingRequest, _ *signingRequest) {
		undecided := maps.Clone(all)
		maps.DeleteFunc(undecided, func(_ string, csr *signingRequest) bool { return !serving.IsPending(csr) })
		pending.Store(&undecided)
		changed.Send()
	})
	logged := map[string]string{}
	reconcile(ctx, changed, "approving serving certificates", func() error {
		r, known, requests := s.revision.Load(), nodes.Load(), pending.Load()
		if r.ID == "" || known == nil || requests == nil {
			return errNotYet
		}
		policy := serving.Policy{Self: s.Identity, Revision: r, ControlPlane: s.Root.ControlPlane(), Nodes: *known}
		var troubles []error
		refused := map[string]string{}
		for name, csr := range *requests {
			err := policy.Check(csr)
			if err == nil {
				troubles = append(troubles, approve(ctx, admin, csr))
				continue
			}
			refused[name] = err.Error()
			if logged[name] != refused[name] {
				log.Printf("the serving certificate request %s of %q stays pending: %v", name, csr.Spec.Username, err)
			}
		}
		logged = refused
		return errors.Join(troubles...)
	})
}

func approve(ctx context.Context, admin *kube.Client, csr *signingRequest) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	csr = csr.DeepCopy()
	csr.Status.Conditions = []certificates.CertificateSigningRequestCondition{{Type: certificates.CertificateApproved,
		Status: core.ConditionTrue, Reason: "SlipwayApproved", Message: "It names only the node's own name and addresses."}}
	_, err := admin.SigningRequests().Update(ctx, csr, meta.UpdateOptions{}, "approval")
	if apierrors.IsConflict(err) {
		return nil // Most likely another member was first. If not, the watch brings the request again.
	}
	return kube.IgnoreNotFound(err)
}
