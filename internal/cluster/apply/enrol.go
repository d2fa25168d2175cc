package apply

import (
	"context"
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

// restoreAgents returns once each node answers again.
func (r *run) restoreAgents(ctx context.Context, work plan.RestoreAgents) error {
	return rollout.Each(work.Nodes, func(name string) error {
		began := time.Now()
		_, err := r.withOwnAgent(ctx, r.nodes.get(name), func(agent agentclient.Agent) error { return agent.TakeOver(ctx) })
		if err == nil {
			_, err = r.look(ctx, name, lookFor{})
		}
		if err != nil {
			return r.failure(name, "did not get its agent back", began,
				fmt.Errorf("%w; if the machine is broken, run slipway node replace %s --force", err, name))
		}
		r.Done(name, "has its agent back")
		return nil
	})
}

// takeOver makes this Slipway's agent the service of a node whose own speaks another protocol.
func (r *run) takeOver(ctx context.Context, n node) error {
	if !n.Seen.NeedsTakeover() {
		return nil
	}
	r.Progress(n.Name, "exchanging the agent")
	agent, err := r.withOwnAgent(ctx, n, func(agent agentclient.Agent) error { return agent.TakeOver(ctx) })
	if err != nil {
		return err
	}
	seen, err := agent.Observe(ctx)
	if err == nil {
		r.nodes.update(n.Name, func(n *node) { n.Seen.Agent, n.Seen.ReportKey, n.Seen.Store = seen.Agent, seen.ReportKey, seen.Store })
	}
	return err
}

// withOwnAgent returns the agent with which it has run work.
func (r *run) withOwnAgent(ctx context.Context, n node, work func(agentclient.Agent) error) (agent agentclient.Agent, err error) {
	program, err := r.Supply.Agent(ctx, n.Arch)
	if err != nil {
		return agent, err
	}
	return r.Agent(n.Machine).Stored(program.SHA256), r.WithOwnAgent(ctx, n.Machine, program, work)
}

// enrolAs is what a node is told of itself.
type enrolAs struct {
	marks   kubeobj.Marks
	founder bool
}

// enrol signs a key that the node made itself. There is no join token to leak.
func (r *run) enrol(ctx context.Context, name string, as enrolAs) error {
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
	enrolment, err := r.enrolment(n, as.marks, introduction.PublicKey)
	if err != nil {
		return err
	}
	enrolment.Identity.Founder = as.founder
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
