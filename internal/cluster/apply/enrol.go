package apply

import (
	"context"
	"errors"
	"maps"

	"slipway/internal/cluster/agentclient"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
)

func (r *run) enrolAgain(ctx context.Context, work plan.EnrolAgain) error {
	return rollout.Each(work.Nodes, func(name string) error {
		defer r.Done(name, "")
		return r.enrol(ctx, name)
	})
}

// enrol signs a key that the node made itself. There is no join token to leak.
func (r *run) enrol(ctx context.Context, name string) error {
	n := r.nodes.get(name)
	program, err := r.Supply.Agent(ctx, n.Arch)
	if err != nil {
		return err
	}
	if err := r.InspectHost(ctx, n.Machine); err != nil {
		return err
	}
	r.Progress(name, "booting")
	agent := r.Agent(n.Machine).Stored(program.SHA256)
	introduction, err := agent.Introduce(ctx)
	if errors.Is(err, agentclient.ErrNoAgent) {
		r.Progress(name, "receiving the agent")
		if err = agent.Install(ctx, program); err == nil {
			introduction, err = agent.Introduce(ctx)
		}
	}
	if err != nil {
		return err
	}
	for _, warning := range introduction.Warnings {
		r.Warn(name + ": " + warning)
	}
	enrolment, err := r.enrolment(n, introduction.PublicKey)
	if err != nil {
		return err
	}
	if err := agent.Enrol(ctx, enrolment); err != nil {
		return err
	}
	r.nodes.update(name, func(n *node) { n.Seen.Store, n.Seen.OrderKey = introduction.Store, enrolment.OrderKey })
	return nil
}

func (r *run) enrolment(n node, publicKey []byte) (protocol.Enrolment, error) {
	marks, labels := r.Target.Pool(n.Pool).Marks, map[string]string{}
	maps.Copy(labels, n.Labels)
	maps.Copy(labels, marks.Labels)
	enrolment := protocol.Enrolment{PKI: r.keys.Public(), OrderKey: r.SigningKey().Public(), Identity: protocol.Identity{
		Format: revision.Format, Cluster: r.Name, ClusterUID: r.Record().UID, Name: n.Name, Pool: n.Pool, Address: n.Address,
		Founder: r.founds(n.Name), Labels: labels, Taints: marks.TaintTexts(), ProviderID: n.ID}}
	for _, member := range r.nodes.where(func(n node) bool { return n.IsControlPlane() && !n.IsAbsent() }) {
		enrolment.ControlPlane = append(enrolment.ControlPlane, member.Address)
	}
	if n.IsControlPlane() {
		enrolment.PKI = r.keys.ForControlPlane()
	}
	if r.Backend.Stacks != nil {
		site, err := r.Backend.Stacks.Site()
		if err != nil {
			return enrolment, err
		}
		enrolment.Identity.Names = site.Names
	}
	key, err := pki.ParsePublicKey(publicKey)
	if err != nil {
		return enrolment, err
	}
	enrolment.Certificate, err = r.keys.IssueForNode(n.Name, key, r.Target.Spec.Kubernetes.CertificateLifetime.Or(compile.DefaultCertificateLifetime))
	return enrolment, err
}
