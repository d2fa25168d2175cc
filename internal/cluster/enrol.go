package cluster

import (
	"context"
	"errors"

	"slipway/internal/config/compile"
	"slipway/internal/node/paths"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
)

// enrol signs a key that the node made itself. There is no join token to leak.
func (r *run) enrol(ctx context.Context, pool *compile.Pool, n *node) error {
	agent, err := r.supply.agent(ctx, n.Arch)
	if err != nil {
		return err
	}
	r.reporter.Progress(n.Name, "booting")
	binary := paths.AgentBinaryPath(agent.SHA256)
	var introduction protocol.Introduction
	if err = r.askAgent(ctx, n.Machine, binary, nil, &introduction, "introduce"); errors.Is(err, errNoAgent) {
		if err = r.sendAgent(ctx, n, agent); err == nil {
			err = r.askAgent(ctx, n.Machine, binary, nil, &introduction, "introduce")
		}
	}
	if err != nil {
		return err
	}
	for _, warning := range introduction.Warnings {
		r.reporter.Warn(n.Name + ": " + warning)
	}
	n.seen.Store = introduction.Store
	enrolment, err := r.enrolment(pool, n, introduction.PublicKey)
	if err != nil {
		return err
	}
	return r.askAgent(ctx, n.Machine, binary, enrolment, nil, "enrol")
}

func (r *run) enrolment(pool *compile.Pool, n *node, publicKey []byte) (protocol.Enrolment, error) {
	enrolment := protocol.Enrolment{ControlPlane: r.controlPlaneAddresses(), PKI: r.keys.Public(), Identity: protocol.Identity{
		Format: revision.Format, Cluster: r.Name(), ClusterUID: r.record.UID, Name: n.Name, Pool: n.Pool, Address: n.Address,
		Founder: r.New && n.Name == r.record.Founder, Labels: merged(n.Labels, pool.Marks.Labels), Taints: pool.Marks.TaintTexts(), ProviderID: n.ID}}
	if n.isControlPlane() {
		enrolment.PKI = r.keys
	}
	if r.cloud != nil {
		site, err := r.cloud.Site()
		if err != nil {
			return enrolment, err
		}
		enrolment.Identity.Names = site.Names
	}
	key, err := pki.ParsePublicKey(publicKey)
	if err != nil {
		return enrolment, err
	}
	enrolment.Certificate, err = r.keys.IssueForNode(n.Name, key, r.target.Spec.Kubernetes.CertificateLifetime.Or(compile.DefaultCertificateLifetime))
	return enrolment, err
}
