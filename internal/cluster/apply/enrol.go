package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"slipway/internal/cluster/agentclient"
	"slipway/internal/cluster/plan"
	"slipway/internal/cluster/rollout"
	"slipway/internal/config/compile"
	"slipway/internal/node/kubeobj"
	"slipway/internal/node/protocol"
	"slipway/internal/node/revision"
	"slipway/internal/pki"
)

func (r *run) enrolAgain(ctx context.Context, work plan.EnrolAgain) error {
	return rollout.Each(work.Nodes, func(name string) error {
		defer r.Done(name, "")
		return r.enrol(ctx, name, r.Target.Pool(r.nodes.get(name).Pool).Marks, false)
	})
}

// restoreAgents returns once each node answers again.
func (r *run) restoreAgents(ctx context.Context, work plan.RestoreAgents) error {
	return rollout.Each(work.Nodes, func(name string) error {
		began := time.Now()
		_, err := r.withOwnAgent(ctx, r.nodes.get(name), func(agent agentclient.Agent) error { return agent.Relink(ctx) })
		if err == nil {
			_, err = r.look(ctx, name, false)
		}
		if err != nil {
			return r.failure(name, "did not get its agent back", began, fmt.Errorf("%w; if the machine is broken, run slipway node replace %s --force", err, name))
		}
		r.Done(name, "has its agent back")
		return nil
	})
}

// withOwnAgent runs work with this Slipway's agent, on a host that is still the cluster's. It sends that if the machine lacks it.
func (r *run) withOwnAgent(ctx context.Context, n node, work func(agentclient.Agent) error) (agent agentclient.Agent, err error) {
	program, err := r.Supply.Agent(ctx, n.Arch)
	if err != nil {
		return agent, err
	}
	if err := r.InspectHost(ctx, n.Machine); err != nil {
		return agent, err
	}
	agent = r.Agent(n.Machine).Stored(program.SHA256)
	if err := work(agent); !errors.Is(err, agentclient.ErrNoAgent) {
		return agent, err
	}
	r.Progress(n.Name, "receiving the agent")
	if err := agent.Install(ctx, program); err != nil {
		return agent, err
	}
	return agent, work(agent)
}

// enrol signs a key that the node made itself. There is no join token to leak.
func (r *run) enrol(ctx context.Context, name string, marks kubeobj.Marks, founds bool) error {
	n := r.nodes.get(name)
	r.Progress(name, "booting")
	var introduction protocol.Introduction
	agent, err := r.withOwnAgent(ctx, n, func(agent agentclient.Agent) (err error) {
		introduction, err = agent.Introduce(ctx)
		return err
	})
	if err != nil {
		return err
	}
	for _, warning := range introduction.Warnings {
		r.Warn(name + ": " + warning)
	}
	enrolment, err := r.enrolment(n, marks, introduction.PublicKey)
	if err != nil {
		return err
	}
	enrolment.Identity.Founder = founds
	if err := agent.Enrol(ctx, enrolment); err != nil {
		return err
	}
	r.nodes.update(name, func(n *node) { n.Seen.Store, n.Seen.OrderKey = introduction.Store, enrolment.OrderKey })
	return nil
}

func (r *run) enrolment(n node, marks kubeobj.Marks, publicKey []byte) (protocol.Enrolment, error) {
	labels := map[string]string{}
	maps.Copy(labels, n.Labels)
	maps.Copy(labels, marks.Labels)
	enrolment := protocol.Enrolment{PKI: r.keys.InUse.Public(), OrderKey: r.SigningKey().Public(), Identity: protocol.Identity{
		Format: revision.Format, Cluster: r.Name, ClusterUID: r.Record().UID, Name: n.Name, Pool: n.Pool, Address: n.Address,
		Labels: labels, Taints: marks.TaintTexts(), ProviderID: n.ID}}
	for _, member := range r.nodes.where(func(n node) bool { return n.IsControlPlane() && !n.IsAbsent() }) {
		enrolment.ControlPlane = append(enrolment.ControlPlane, member.Address)
	}
	if n.IsControlPlane() {
		enrolment.PKI = r.keys.InUse.ForControlPlane()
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
	enrolment.Certificate, err = r.keys.InUse.IssueForNode(n.Name, key, r.Target.Spec.Kubernetes.CertificateLifetime.Or(compile.DefaultCertificateLifetime))
	return enrolment, err
}
